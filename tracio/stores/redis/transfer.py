"""Copying keys from one Redis node to another while both take writes. Every step can be repeated."""

from collections.abc import Sequence
from importlib.resources import files
from typing import assert_never

from tracio._core.identity.buckets import merge_bucket
from tracio._core.identity.machines import merge_machines
from tracio._core.identity.profile import merge_profile
from tracio._core.identity.verdicts import merge_busy_verdicts
from tracio._core.redis.kinds import KeyKind
from tracio.base.clock import DAY_MS
from tracio.control.nodes import Client
from tracio.stores.redis.keys import kind_of

_MERGE_TIMES = (files(__package__) / "merge_times.lua").read_text()
_FALLBACK_TTL_MS = DAY_MS  # for a key caught between its first write and its EXPIRE


def copy_keys(keys: Sequence[bytes], source: Client, destination: Client) -> None:
    reads = source.pipeline(transaction=False)
    for key in keys:
        _read(reads, key)
        reads.pttl(key)
    replies = reads.execute()
    writes = destination.pipeline(transaction=False)
    merge_times = destination.register_script(_MERGE_TIMES)
    for key, value, ttl_ms in zip(keys, replies[::2], replies[1::2], strict=True):
        if not value or ttl_ms == -2:  # it expired meanwhile
            continue
        ttl_ms = ttl_ms if ttl_ms > 0 else _FALLBACK_TTL_MS
        match kind := kind_of(key):
            case KeyKind.PROFILE:
                merge_profile(writes, key, value, ttl_ms)
            case KeyKind.BUCKET:
                merge_bucket(writes, key, value, ttl_ms)
            case KeyKind.BUSY_VERDICTS:
                merge_busy_verdicts(writes, key, value, ttl_ms)
            case KeyKind.USES | KeyKind.ACCOUNTS | KeyKind.DEVICES | KeyKind.COUNTS | KeyKind.LABELS:
                merge_times([key], [ttl_ms, *(part for member, time in value for part in (time, member))], writes)
            case KeyKind.TRUST | KeyKind.MAILBOX:
                writes.zadd(key, dict(value), gt=True)
            case KeyKind.RELATIONS | KeyKind.SPLITS:
                writes.zadd(key, dict(value), lt=True)
                writes.pexpire(key, ttl_ms)
            case KeyKind.MACHINES:
                merge_machines(writes, key, value, ttl_ms)
            case KeyKind.FILLED:
                pass  # it speaks of its own node alone
            case KeyKind.RESERVATION | KeyKind.REQUEST | KeyKind.ARRIVALS | KeyKind.VERDICTS:
                writes.set(key, value, px=ttl_ms, nx=True)
            case _:
                assert_never(kind)
    writes.execute()


def _read(reads: Client, key: bytes) -> None:
    match kind := kind_of(key):
        case KeyKind.PROFILE:
            reads.hgetall(key)
        case KeyKind.USES | KeyKind.ACCOUNTS | KeyKind.DEVICES | KeyKind.COUNTS:
            reads.zrange(key, 0, -1, withscores=True)
        case KeyKind.RELATIONS | KeyKind.SPLITS | KeyKind.TRUST | KeyKind.MAILBOX | KeyKind.LABELS:
            reads.zrange(key, 0, -1, withscores=True)
        case KeyKind.BUSY_VERDICTS:
            reads.lrange(key, 0, -1)
        case KeyKind.BUCKET | KeyKind.MACHINES | KeyKind.VERDICTS:
            reads.get(key)
        case KeyKind.RESERVATION | KeyKind.REQUEST | KeyKind.ARRIVALS | KeyKind.FILLED:
            reads.get(key)
        case _:
            assert_never(kind)
