"""The visitors' keys on a Redis node, format 1 to 2. Workers do not use the node until it is done.

Redis converts each key in place, in one step, and skips those that are converted. So any number of hosts may run this
at once, and stop at any time.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files

from redis import RedisCluster, ResponseError

from tracio.base.logs import Throttle
from tracio.control.nodes import Client
from tracio.stores.redis.conversion import CONVERTING

log = logging.getLogger(__name__)

KEYS_PER_CALL = 500  # Redis serves nobody else meanwhile
REPORT_EVERY_S = 5

_CONVERT = (files(__package__) / "m0006_visitors.lua").read_text()
_PATTERN = "t[pbmv]:????????:*"


def steps(client: Client) -> Iterator[None]:
    """Each takes a moment. A scan that Redis's restart has disturbed can miss keys, so the last must find none left."""
    started, reports, converted, in_scan = time.monotonic(), Throttle(REPORT_EVERY_S), 0, None
    while in_scan != 0:
        in_scan, total = 0, _size(client)
        for node, keys in _scan(client):
            if not client.exists(CONVERTING):  # another host has finished
                return
            in_scan += _convert(node, keys, is_shard=node is not client)
            if in_scan and reports.is_due():
                log.info("converting Redis's keys", extra={"converted": converted + in_scan, "of_about": total})
            yield
        converted += in_scan
    client.delete(CONVERTING)
    log.info("converted Redis's keys", extra={"converted": converted, "seconds": round(time.monotonic() - started, 1)})
    with suppress(ResponseError):  # one is under way, or the server is a managed one
        if client.info("persistence").get("aof_enabled"):
            client.bgrewriteaof()  # format 1 held accounts' names in clear


def _nodes(client: Client) -> list[Client]:
    if isinstance(client, RedisCluster):
        return [client.get_redis_connection(node) for node in client.get_primaries()]  # type: ignore[no-untyped-call]
    return [client]


def _size(client: Client) -> int:
    return sum(node.dbsize() for node in _nodes(client))


def _scan(client: Client) -> Iterator[tuple[Client, list[bytes]]]:
    for node in _nodes(client):
        cursor = None
        while cursor != 0:
            cursor, keys = node.scan(cursor or 0, _PATTERN, KEYS_PER_CALL)
            yield node, keys


def _convert(node: Client, keys: list[bytes], *, is_shard: bool) -> int:
    """Returns how many were not yet converted. On a cluster, a script may name the keys of one slot only."""
    script, calls = node.register_script(_CONVERT), node.pipeline(transaction=False)
    for together in [[key] for key in keys] if is_shard else [keys]:
        script(together, client=calls)
    return sum(calls.execute())
