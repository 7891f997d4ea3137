"""A Redis node, format 1 to 2. Format 1 held accounts' names in clear, and each erasure twice.

The format of the node's control document stands for the node's, so that is converted last. The visitors' keys are too
many for that: a mark on the node leaves them to m0006_visitors.py.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from tracio._core.decisions.uses import CALLER_END
from tracio.base.errors import OperatorError
from tracio.control.nodes import Client
from tracio.control.registry import KEY as CONTROL
from tracio.control.registry import publish
from tracio.control.vault import Vault
from tracio.decisions import outcome
from tracio.decisions.shapes import Answer
from tracio.stores.journal.entries import NEVER, Entry, decode, erasure
from tracio.stores.journal.stream import Stream
from tracio.stores.redis.conversion import CONVERTING
from tracio.stores.redis.leases import leases_on

_LEASES, _JOURNAL, _ERASED = "tracio:leases", "tracio:journal", "tracio:erased"
_MEMBER = re.compile(rb"([0-9a-f]{8})([ -~]{0,64})")
PER_CALL = 2_000
PAGES_PER_CALL = 16
LEASE_POLL_S = 0.2


def require_unused(client: Client) -> None:
    """Waits for the lease of a host that was killed to lapse."""
    if client.type(_LEASES) != b"hash":
        return
    first = leases = leases_on(client, _LEASES)
    while leases:
        if running := sorted(host for host, lease in leases.items() if lease != first.get(host)):
            raise OperatorError(
                f"this release must convert the data in Redis, but an earlier one is still using it on "
                f"{', '.join(running)}; stop every host, upgrade them all, and then start them"
            )
        time.sleep(LEASE_POLL_S)
        leases = leases_on(client, _LEASES)


def migrate(client: Client, vault: Vault) -> None:
    require_unused(client)
    # An earlier host that was cut off meanwhile begins each exchange by writing to this hash, and now fails there.
    client.set(_LEASES, "converted to a later format")
    control = vault.open(client.get(CONTROL), "Redis")
    stream = Stream(client, control.journal_key)
    stream.add(entries(client))
    for key in client.scan_iter("tu:*", count=PER_CALL):
        _shorten_answers(client, key)
    client.unlink(_JOURNAL)
    client.unlink(_ERASED)
    client.set(CONVERTING, "")
    publish(client, vault.seal(control))


def entries(client: Client) -> Iterator[Entry]:
    """The journal, as far as the node has it in format 1."""
    yield from _journal(client)
    yield from _erasures(client)


def _journal(client: Client) -> Iterator[Entry]:
    start = b"-"
    while pages := client.xrange(_JOURNAL, start, count=PAGES_PER_CALL):
        for _, page in pages:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # as the release that wrote it did
                yield from decode(page.get(b"entries", b""))
        start = b"(" + pages[-1][0]


def _erasures(client: Client) -> Iterator[Entry]:
    for member, at in client.zscan_iter(_ERASED, count=PER_CALL):
        if (found := _MEMBER.fullmatch(member)) and 0 <= at < NEVER // 2:
            yield erasure(int(found[1], 16), found[2].decode(), int(at))


def _shorten_answers(client: Client, key: bytes) -> None:
    """Format 1 kept each answer whole, as JSON."""
    for mark, at in client.zrange(key, 0, -1, withscores=True):
        if mark[CALLER_END:].startswith(b"{"):
            answer = msgspec.json.decode(mark[CALLER_END:])
            if account := answer["account"]:
                account["familiar"] = not account["new_device"]
                account["known"] = account["familiar"] or account["devices"] > 1
            is_confirmed = "linked_id" in (answer["event"] or {})
            kept = outcome.packed(msgspec.convert(answer | {"event": None}, Answer), is_confirmed)
            client.zadd(key, {mark[:CALLER_END] + kept: at})
            client.zrem(key, mark)
