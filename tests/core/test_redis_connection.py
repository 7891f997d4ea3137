import asyncio
import random
import socket
from array import array

import hiredis
import pytest

from tests.harness.stores import Redis
from tracio._core.base import limits
from tracio._core.base.meters import CELLS, Meters
from tracio._core.base.outbox import Outbox
from tracio._core.redis.connection import RedisConnection

AWKWARD = b"\r\n$3\r\n*-1\r\n\0\xff"
EXCHANGES = [
    (("SET", "text", AWKWARD), b"OK"),
    (("GET", "text"), AWKWARD),
    (("GET", "absent"), None),
    (("ECHO", ""), b""),
    (("ECHO", "x" * 1000), b"x" * 1000),
    (("HGETALL", "absent"), []),
    (("HSET", "hash", "a", AWKWARD), 1),
    (("HGETALL", "hash"), [b"a", AWKWARD]),
    (("INCRBY", "number", -(2**63) + 1), -(2**63) + 1),
    (("BLPOP", "absent", "0.001"), None),
    (("EVAL", "return {1, {}, {'a', false, {-2}}, 'b'}", 0), [1, [], [b"a", None, [-2]], b"b"]),
    (("EVAL", "return redis.error_reply('NO way')", 0), "NO way"),
    (("PING",), b"PONG"),
]


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    """What a real Redis answers to EXCHANGES."""
    with Redis(tmp_path_factory.mktemp("redis")) as redis, socket.create_connection(("127.0.0.1", redis.port)) as wire:
        wire.sendall(b"".join(hiredis.pack_command(command) for command, _ in EXCHANGES))
        data = b""
        while not data.endswith(b"+PONG\r\n"):
            data += wire.recv(65536)
    return data


def hear(commands, packets):
    """The replies that a connection makes of these packets. Those that it still waits for are left out."""

    async def listen():
        loop = asyncio.get_running_loop()
        connection = RedisConnection(Outbox(loop), Meters(memoryview(array("q", [0] * CELLS))))
        ours, theirs = socket.socketpair()
        with theirs:
            await loop.create_unix_connection(lambda: connection, sock=ours)
            futures = [connection.call(*command) for command in commands]
            try:
                for packet in packets:
                    connection.data_received(packet)
                return [future.result() for future in futures if future.done()]
            finally:
                await connection.drop()

    return [str(reply) if isinstance(reply, Exception) else reply for reply in asyncio.run(listen())]


def test_replies_are_the_same_wherever_the_packets_are_cut(said):
    commands, expected = zip(*EXCHANGES, strict=True)
    chance = random.Random(1)
    for count in (0, 1, 2, 5, 20, 100, 400, len(said) - 1):
        for _ in range(10):
            cuts = [0, *sorted(chance.sample(range(1, len(said)), count)), len(said)]
            assert tuple(hear(commands, map(said.__getitem__, map(slice, cuts, cuts[1:])))) == expected


def test_a_reply_is_not_delivered_before_its_last_byte():
    reply = b"*2\r\n$1\r\na\r\n*1\r\n:12\r\n"
    assert not any(hear([("PING",)], [reply[:size]]) for size in range(len(reply)))
    assert hear([("PING",)], [reply]) == [[b"a", [12]]]


@pytest.mark.parametrize(
    "data",
    [
        b"HTTP/1.1 400 Bad Request\r\n",
        b"$-2\r\n",
        b"$1x\r\n",
        b"*%s\r\n" % (b"9" * 30),
        b"$%d\r\n" % (2 * limits.MAX_REDIS_REPLY_BYTES) + bytes(limits.MAX_REDIS_REPLY_BYTES),
        b"+" + b"x" * limits.MAX_REDIS_REPLY_BYTES,
    ],
    ids=lambda data: repr(data[:20]),
)
def test_anything_but_a_bounded_reply_ends_the_connection(data):
    with pytest.raises(hiredis.ProtocolError):
        hear([("PING",)], [data])


def test_a_reply_that_nobody_asked_for_ends_the_connection():
    with pytest.raises(ConnectionError, match="unasked: DENIED"):
        hear([], [b"-DENIED\r\n"])
