"""A decider's HTTP, on requests that are cut anywhere and damaged at random."""

import asyncio
import gc
import json
import socket
from contextlib import closing

import h11
import uvloop
from hypothesis import given
from hypothesis import strategies as st

from tracio._core.base.errors import Refusal
from tracio._core.base.outbox import Outbox
from tracio._core.decisions.http import Listener
from tracio._core.decisions.questions import read_question

FRAMINGS = (
    lambda body: b"Content-Length: %d\r\n\r\n%b" % (len(body), body),
    lambda body: b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\nAuthorization: late\r\n\r\n" % (len(body), body),
    lambda body: b"Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body),
)
REQUESTS = st.lists(st.tuples(st.sampled_from(FRAMINGS), st.binary(min_size=1, max_size=40)), min_size=1, max_size=4)


class Echo:
    def begin_turn(self):
        pass

    async def handle(self, _, request):
        assert b"authorization" not in dict(request.headers)
        return json.dumps(request.body.hex()).encode()


class Relay(Echo):
    """Gets its answer over a stream, as from the admin process, and garbage is collected while it waits."""

    async def handle(self, *_):
        return await asyncio.create_task(self._fetch())

    async def _fetch(self):
        loop, (near, far) = asyncio.get_running_loop(), socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=near)
        loop.call_soon(gc.collect)
        loop.call_soon(far.send, b'"relayed"')
        loop.call_soon(far.close)
        with closing(writer):
            return await reader.read()


async def exchange(data, piece_size, handler=Echo):
    """The status and JSON of each answer."""
    loop, (near, far) = asyncio.get_running_loop(), socket.socketpair()
    listener = Listener(handler(), Outbox(loop), 60, 1 << 20)
    await loop.connect_accepted_socket(listener, far)
    (connection,) = listener.connections
    for start in range(0, len(data), piece_size):
        connection.data_received(data[start : start + piece_size])
    reader, writer = await asyncio.open_connection(sock=near)
    writer.write_eof()
    received, answers = await asyncio.wait_for(reader.read(), 30), []
    writer.close()
    assert listener.buffered_bytes == 0
    while received:
        client = h11.Connection(h11.CLIENT)
        client.receive_data(received)
        head, body, _ = (client.next_event() for _ in range(3))
        answers.append((head.status_code, json.loads(bytes(body.data))))
        received = client.trailing_data[0]
    return answers


def joined(requests):
    return b"".join(b"POST /v4/decisions HTTP/1.1\r\nHost: a\r\n" + frame(body) for frame, body in requests)


@given(REQUESTS, st.integers(1, 300))
def test_requests_are_answered_in_order_however_they_are_cut(requests, piece_size):
    assert uvloop.run(exchange(joined(requests), piece_size)) == [(200, body.hex()) for _, body in requests]


@given(REQUESTS, st.integers(1, 300), st.integers(0, 400), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_request_is_the_last_to_be_answered(requests, piece_size, start, length, inserted):
    data = joined(requests)
    statuses = [each[0] for each in uvloop.run(exchange(data[:start] + inserted + data[start + length :], piece_size))]
    assert set(statuses[:-1]) <= {200} and set(statuses[-1:]) <= {200, 400, 413}


def test_a_request_that_waits_on_a_stream_outlives_a_garbage_collection():
    assert uvloop.run(exchange(joined([(FRAMINGS[0], b"a")]), 300, Relay)) == [(200, "relayed")]


@given(
    st.binary(max_size=30) | st.builds(lambda text: json.dumps({"ip_address": text}).encode(), st.text()), st.binary()
)
def test_any_question_is_read_or_refused_as_bad(body, query):
    try:
        question, _ = read_question(body, None, query[:1], query)
    except Refusal as refusal:
        assert refusal.status == 400
    else:
        assert question.confirm and question.expect_event
