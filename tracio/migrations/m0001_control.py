"""The control document, format 1 to 2. Format 1 kept a site's later settings in a dictionary named `extra`."""

import hmac

import msgspec


def convert(document: bytes, secret: bytes) -> bytes:
    """Every host gets the same from its own copy, so none has to wait for another's."""
    control = msgspec.json.decode(document)
    control["sites"] = [
        site | site.get("extra", {}) | {"pair_days": site["retention_days"]} for site in control["sites"]
    ]
    control["journal_key"] = hmac.digest(secret, b"journal " + control["deployment"].encode(), "sha256")
    return msgspec.json.encode(control)
