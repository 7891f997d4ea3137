"""Copying keys from one Redis node to another while both take writes. Every step can be repeated."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any, assert_never

from tracio._core.base.limits import BUCKET_VISITORS, KEPT_VERDICTS
from tracio._core.redis.kinds import KeyKind
from tracio.base.clock import DAY_MS
from tracio.control.nodes import Client
from tracio.stores.redis.keys import kind_of

_MERGE_PROFILE = (files(__package__) / "merge_profile.lua").read_text()
_MERGE_TIMES = (files(__package__) / "merge_times.lua").read_text()
_COUNT = b"#"
_FALLBACK_TTL_MS = DAY_MS  # for a key caught between its first write and its EXPIRE


def copy_keys(keys: Sequence[bytes], source: Client, destination: Client) -> None:
    reads = source.pipeline(transaction=False)
    for key in keys:
        _read(reads, key)
        reads.pttl(key)
    replies = reads.execute()
    writes = destination.pipeline(transaction=False)
    merge_profile = destination.register_script(_MERGE_PROFILE)
    merge_times = destination.register_script(_MERGE_TIMES)
    for key, value, ttl_ms in zip(keys, replies[::2], replies[1::2], strict=True):
        if not value or ttl_ms == -2:  # it expired meanwhile
            continue
        ttl_ms = ttl_ms if ttl_ms > 0 else _FALLBACK_TTL_MS
        match kind := kind_of(key):
            case KeyKind.PROFILE:
                merge_profile([key], [ttl_ms, *(part for item in value.items() for part in item)], writes)
            case KeyKind.BUCKET:
                _merge_bucket(writes, key, dict(value), ttl_ms)
            case KeyKind.VERDICTS:  # behind the newer ones; a repeat only makes copies, which do no harm
                writes.rpush(key, *value)
                writes.ltrim(key, 0, 2 * KEPT_VERDICTS - 1)
                writes.pexpire(key, ttl_ms)
            case KeyKind.USES | KeyKind.ACCOUNTS | KeyKind.DEVICES | KeyKind.COUNTS:
                merge_times([key], [ttl_ms, *(part for member, time in value for part in (time, member))], writes)
            case KeyKind.TRUST | KeyKind.MAILBOX | KeyKind.LABELS:
                writes.zadd(key, dict(value), gt=True)
            case KeyKind.RELATIONS | KeyKind.SPLITS:
                writes.zadd(key, dict(value), lt=True)
                writes.pexpire(key, ttl_ms)
            case KeyKind.MACHINES:
                for visitor_id, machine in value.items():
                    writes.hsetnx(key, visitor_id, machine)
                writes.pexpire(key, ttl_ms)
            case KeyKind.FILLED:
                pass  # it speaks of its own node alone
            case KeyKind.RESERVATION | KeyKind.REQUEST | KeyKind.ARRIVALS:
                writes.set(key, value, px=ttl_ms, nx=True)
            case _:
                assert_never(kind)
    writes.execute()


def _read(reads: Client, key: bytes) -> None:
    match kind := kind_of(key):
        case KeyKind.PROFILE | KeyKind.MACHINES:
            reads.hgetall(key)
        case KeyKind.BUCKET | KeyKind.USES | KeyKind.ACCOUNTS | KeyKind.DEVICES | KeyKind.COUNTS:
            reads.zrange(key, 0, -1, withscores=True)
        case KeyKind.RELATIONS | KeyKind.SPLITS | KeyKind.TRUST | KeyKind.MAILBOX | KeyKind.LABELS:
            reads.zrange(key, 0, -1, withscores=True)
        case KeyKind.VERDICTS:
            reads.lrange(key, 0, -1)
        case KeyKind.RESERVATION | KeyKind.REQUEST | KeyKind.ARRIVALS | KeyKind.FILLED:
            reads.get(key)
        case _:
            assert_never(kind)


def _merge_bucket(writes: Client, key: bytes, members: dict[bytes, Any], ttl_ms: int) -> None:
    """The old owner's count includes what the new one has counted so far."""
    if count := members.pop(_COUNT, None):
        writes.zadd(key, {_COUNT: count}, lt=True)
    if members:
        writes.zadd(key, members, gt=True)
        writes.zremrangebyrank(key, 1, -1 - BUCKET_VISITORS)
    writes.pexpire(key, ttl_ms)
