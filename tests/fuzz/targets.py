"""The fuzz targets. Between them they reach every parser that this project wrote."""

import base64
import contextlib
import io
import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path

import atheris
import hiredis

from tests.fuzz import address_data, operator_files
from tests.fuzz.bench import FIRST, NIL, RECORDS, Bench, empty_redis, post
from tests.harness import devices, phones
from tracio import envelope
from tracio._core.base.errors import Refusal
from tracio._core.events.columns import Columns
from tracio._core.events.event_id import EventIds
from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio._core.identity.verdicts import find_verdict, read_verdict
from tracio._core.signals.normalize import normalize
from tracio._core.signals.url import mask_url
from tracio.base.errors import OperatorError
from tracio.events.query.stored import Stored

with atheris.instrument_imports(include=["tracio.events.ingest.batch", "tracio.identity.visits"]):
    from tracio.events.ingest import batch
    from tracio.identity.visits import read_visits

BENCH, BEHIND_FORWARDED = Bench(), Bench("Forwarded")
EVENT_IDS = EventIds(bytes(32))
ARRAYS = RowFormat([("texts", "Array(String)"), ("numbers", "Array(Int16)")])
FIRST_REPLIES: list[bytes] = []


def noting_redis(command: bytes, arguments: int) -> bytes:
    FIRST_REPLIES.append(empty_redis(command, arguments))
    return FIRST_REPLIES[-1]


ANSWER = json.loads(BENCH.serve([post(FIRST)], noting_redis).partition(b"\r\n\r\n")[2])
TOKEN = envelope.Credential(envelope.WITH_TOKEN, 0, base64.urlsafe_b64decode(ANSWER["token"] + "=="), FIRST.key)
ROWS = BENCH.batcher.take(True)[0][0][0]
LINEAGE = ROW_FORMAT.fields(ROWS)[list(dict(ROW_FORMAT.columns)).index("lineage")]
FIELDS = [*(name.encode() for name in "bbbchsetttux?"), b"qother0", *[b"q%smine" % LINEAGE[1:3]] * 12]
FIELDS += [b"k", b"l" + LINEAGE[:4], *(b"k%c%s" % (reason, b"v" * 20) for reason in range(6))]  # relations and splits


def serve(packets: list[bytes], answer: Callable[[bytes, int], bytes], bench: Bench = BENCH) -> None:
    written = bench.serve(packets, answer)
    for rows, count in bench.batcher.take(True)[0]:
        assert len(ROW_FORMAT.split(rows)) == count
    assert b"HTTP/1.1 500 " not in written


def signals(data: bytes) -> None:
    """JSON, types and the platform rules. What the scanner accepts, the standard library must too."""
    with contextlib.suppress(Refusal):
        normalize([data])
        json.loads(data.decode())


def urls(data: bytes) -> None:
    """Masking never lengthens a URL, and a second one changes nothing."""
    text = data.decode(errors="replace")
    masked = mask_url(text)
    assert len(masked) <= len(text)
    assert mask_url(masked) == masked


def requests(data: bytes) -> None:
    """HTTP, forwarded addresses, cookies, the envelope and the token. The first byte sets the size of a packet."""
    size = 7 * data[0] + 1 if data else 1
    serve(
        [data[at : at + size] for at in range(1, len(data), size)], empty_redis, BENCH if size % 2 else BEHIND_FORWARDED
    )


def replies(data: bytes) -> None:
    """Profiles, receipts, buckets, reservations and arrivals with any bytes in them, and the scoring and updating."""
    source = atheris.FuzzedDataProvider(data)

    def bulk(value: bytes) -> bytes:
        return b"$%d\r\n%s\r\n" % (len(value), value)

    def blob() -> bytes:
        return bulk(source.ConsumeBytes(source.ConsumeIntInRange(0, 70)))

    def field() -> bytes:
        name = source.PickValueInList(FIELDS)
        version = b"\2" * (name == b"b" and source.ConsumeBool())
        return bulk(name) + bulk(version + source.ConsumeBytes(source.ConsumeIntInRange(0, 70)))

    def string() -> bytes:
        return bulk(source.ConsumeBytes(source.ConsumeIntInRange(0, 400))) if source.ConsumeBool() else NIL

    def answer(command: bytes, arguments: int) -> bytes:
        count = source.ConsumeIntInRange(0, 12)
        if command == b"HGETALL":
            return b"*%d\r\n%s" % (6 * count, b"".join(field() for _ in range(3 * count)))
        if command == b"MGET":
            return b"*%d\r\n%s" % (arguments, b"".join(string() for _ in range(arguments)))
        if command.endswith(b".lua") and count in (1, 2):
            return blob() if count == 1 else b"-OOM\r\n"
        if command == b"SET" and count in (2, 3):
            return b"-OOM\r\n" if count == 2 else NIL
        return empty_redis(command, arguments)

    serve([post(TOKEN if source.ConsumeBool() else FIRST)], answer)


def frames(data: bytes) -> None:
    """Any bytes from Redis. The connection may hang up on them, and a request may fail, but nothing worse."""
    size = data[0] + 1 if data else 1
    packets = (data[at : at + size] for at in range(1, len(data), size))
    try:
        with contextlib.suppress(hiredis.ProtocolError, ConnectionError):
            BENCH.serve([post(TOKEN if size % 2 else FIRST)], lambda *_: next(packets, b""))
    except TypeError as error:  # how hiredis refuses a map whose key is a list
        assert str(error).startswith("unhashable type")
    BENCH.batcher.take(True)


def files(data: bytes) -> None:
    """Spool files, packed rows, event IDs, verdicts and recorded visits."""
    with contextlib.suppress(batch.DamagedBatch, OperatorError):
        batch.decode(data)
    for row_format in (ROW_FORMAT, ARRAYS):
        rows = row_format.split(data)
        assert Columns(row_format, b"".join(rows)).size == len(rows)
        assert [b"".join(row_format.fields(row)) for row in rows] == rows
        assert row_format.measure(data) == (len(rows), sum(map(len, rows)))
    with contextlib.suppress(ValueError):
        row_format = RowFormat([("column", data.decode("latin-1"))])
        assert row_format.split(row_format.blank_row()) == [row_format.blank_row()]
    if event := EVENT_IDS.parse(data.decode("latin-1")):
        assert EVENT_IDS.format(*event).encode() == data
    with contextlib.suppress(ValueError):
        row, _ = read_verdict(Stored, EVENT_IDS, "v" * 20, data)
        assert find_verdict([data], "v" * 20, row.timestamp, row.suffix) == data
    assert (find_verdict(data, "v" * 20, 1, 1) or b"") in data
    with contextlib.suppress(OperatorError):
        list(read_visits(io.BytesIO(data)))


HEADERS = b"Origin: https://a.example.com\r\nX-Forwarded-For: [::1]:80, 127.0.0.2\r\nExpect: 100-continue\r\n"
SENDER = (
    b"User-Agent: Mozilla/5.0 (X11; Linux x86_64) Chrome/150.0 Googlebot\r\nAccept-Language: de, en;q=0.9\r\n"
    b'Sec-CH-UA: "Chromium";v="150"\r\nSec-CH-UA-Platform: "Linux"\r\nSignature: a=::\r\nSignature-Input: a=()\r\n'
    b"X-TLS: 0x3a3a:TLS_AES_128_GCM_SHA256:0xc02b\r\n"
)
IN_APPS = [
    *(phones.android_view(phones.HIDDEN, app.format("moto g(8)")) for app in phones.ANDROID_APPS),
    phones.android_view("Linux; U; Android 13; es-419; SM-F946B Build/TP1A") | {"languages": ["es-419"]},
    phones.iphone_view(phones.IPHONE_APPS[0].format("iPhone14,7")),
    devices.laptop() | {"user_agent": "Mozilla/5.0 (X11; Linux x86_64; rv:150.0) Gecko/20100101 Firefox/150.0"},
]
SEEDS = (
    address_data.SEEDS
    | operator_files.SEEDS
    | {
        signals: [json.dumps(devices.anyone(number) | {"url": "é\ud83d\n"}).encode() for number in range(3)]
        + [json.dumps(each).encode() for each in IN_APPS]
        + RECORDS,
        urls: [b"https://a:b@c.example/d/c9x2kq-4f1d0a77b3e95c6d8a21/e%2540f;g=h?i=j&k#/l?m=n"],
        requests: [
            b"\xfe" + post(TOKEN, HEADERS) + post(TOKEN, b"Connection: Upgrade\r\nUpgrade: h2c\r\n"),
            b"\xff" + post(TOKEN, b'Forwarded: for=a, For="[::1]:80";host="a,\\"b", for=127.0.0.2\r\n'),
            b"\xfe" + post(TOKEN, SENDER),
            b"\x02" + post(FIRST, b"Cookie: tracio_00000001=%s\r\n" % ANSWER["token"].encode()),
            b"\x09POST /v1/identify?key=pk&timing=1 HTTP/1.1\r\n"
            b"Transfer-Encoding: chunked\r\n\r\n1\r\n\1\r\n0\r\nA: b\r\n\r\n",
        ],
        replies: [bytes(range(256)) * 8],
        frames: [
            b"\x03" + b"*0\r\n" * 5,
            b"\x08*2\r\n$1\r\ni\r\n$2\r\n\1a\r\n:1\r\n-ERR a\r\n$-1\r\n+OK\r\n",
            b"\x03" + b"".join(FIRST_REPLIES),
        ],
        files: [
            ROWS,
            b"Array(Enum8('a' = 1, 'b' = 2))",
            batch.encode(batch.Batch(ROWS, 1)),
            ANSWER["event_id"].encode(),
            b"\1" * 29 + bytes(60),
            b'{"time": "2026-01-02T03:04:05Z", "ip": "::1", "storage": 1, "signals": {}}\n',
        ],
    }
)

if __name__ == "__main__":
    target = next(each for each in SEEDS if each.__name__ == sys.argv[1])
    for number, seed in enumerate(SEEDS[target]):
        (Path(sys.argv[2]) / f"seed-{number}").write_bytes(seed)
    logging.disable(logging.ERROR if target is frames else logging.NOTSET)
    atheris.Setup(sys.argv[:1] + sys.argv[2:], target)
    atheris.Fuzz()
