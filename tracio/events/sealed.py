"""Sealed results: an event that only the site's backend can read, in the format of Fingerprint's SDKs."""

import base64
import zlib
from collections.abc import Callable

import msgspec

from tracio._core.events.event_id import EventIds
from tracio.base.cipher import Cipher
from tracio.base.clock import now_ms
from tracio.control.document import Site
from tracio.control.seal_keys import seal_keys_of

HEADER = bytes.fromhex("9e85dced")


class Sealer:
    """For a site that has a seal key."""

    def __init__(self, site: Site) -> None:
        # Not at the top: a worker whose sites seal nothing needs no user-agent parser and no SQL templates.
        from tracio.events.present.event import event_of
        from tracio.events.query.stored import Stored

        keys, ids = seal_keys_of(site), EventIds(site.hash_key)
        self._event_of: Callable[[bytes], object] = lambda row: event_of(ids, Stored.from_row(row))
        self._old, self._new, self._switch_at = Cipher(keys[0].key), Cipher(keys[-1].key), keys[-1].starts_at

    def __call__(self, row: bytes) -> bytes:
        """From an event's packed row to its sealed result, in base64."""
        event = msgspec.json.encode(self._event_of(row))
        # The format demands deflate, but nothing is compressed: a browser could put guesses into its tags,
        # and tell from the length which of them the event repeats.
        deflated = zlib.compress(event, zlib.Z_NO_COMPRESSION, -zlib.MAX_WBITS)
        cipher = self._new if now_ms() >= self._switch_at else self._old
        return base64.b64encode(HEADER + cipher.seal(deflated))
