"""The queue of a site's splits, whose storages' pairs have yet to move to their new visitors.

Moving them needs ClickHouse, which alone knows each pair's storage. So a worker that splits twins leaves word in Redis.
"""

import struct
from typing import NamedTuple

from tracio.decisions.keys import SiteKeys

MAX_READ = 200  # of the queue at once

_QUEUED = struct.Struct("<20s20sQ")


class Split(NamedTuple):
    former_id: str
    visitor_id: str
    storage: int


async def queued_splits(keys: SiteKeys, *, is_newest_first: bool = False) -> dict[bytes, Split]:
    """By their members in the queue."""
    (round := keys.round()).read("ZREVRANGE" if is_newest_first else "ZRANGE", _queue_of(keys), 0, MAX_READ - 1)
    unpacked = {member: _QUEUED.unpack_from(member) for member in (await round)[0]}
    return {
        member: Split(former.decode(), new.decode(), storage) for member, (former, new, storage) in unpacked.items()
    }


async def has_queued_split(keys: SiteKeys, visitor_id: str) -> bool:
    return any(visitor_id in split for split in (await queued_splits(keys, is_newest_first=True)).values())


async def dequeue(keys: SiteKeys, member: bytes) -> None:
    (round := keys.round()).write("ZREM", _queue_of(keys), member)
    await round


def _queue_of(keys: SiteKeys) -> bytes:
    return keys.splits.of_digest(b"")
