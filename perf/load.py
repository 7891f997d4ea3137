"""A crowd of simulated visitors, and two ways to aim it at a loopback port: wrk, and a fixed arrival rate."""

import base64
import ctypes
import json
import re
import resource
import struct
import subprocess
import urllib.request
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tests.harness import devices
from tests.harness.processes import program
from tracio import envelope

HERE = Path(__file__).parent
OUT = HERE / "out"
CONNECTIONS = 128
MAX_STOCK = 400_000  # requests sealed ahead of a round, at 5 KB each
CYCLED_STOCK = 100_000

# These mirror crowd.h and drive.c.
TEMPLATES, CREDENTIALS, RECORD_BYTES, VISITOR_BYTES, SERIALS = 2000, 256, 4096, 192, 8
WITH_TOKEN, RETURNING = 0, 1
OTHER_ID, DEGRADED = 1, 2
OUTCOME = np.dtype([("latency_ms", "f4"), ("status", "u2"), ("kind", "u1"), ("flags", "u1"), ("event_id", "S64")])
_SERIAL = "########"

Outcomes = NDArray[Any]


class _Plan(ctypes.Structure):
    _fields_ = (
        ("rate", ctypes.c_double),
        *((name, ctypes.c_long) for name in ("count", "stock")),
        *(
            (name, ctypes.c_int)
            for name in ("port", "connections", "returning_percent", "new_percent", "enrols", "pools", "admin_port")
        ),
        ("secret_key", ctypes.c_char_p),
        ("seconds", ctypes.c_double),
    )


class Workload(NamedTuple):
    name: str
    returning_percent: int
    new_percent: int


TOKENS = Workload("token", 0, 0)
MIX = Workload("mix", 10, 10)
FIRST_CONTACTS = Workload("first contacts", 50, 50)


class WrkResult(NamedTuple):
    requests: int
    seconds: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    cpu_s: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@cache
def library_path() -> Path:
    OUT.mkdir(exist_ok=True)
    sources = HERE / "crowd.c", HERE / "drive.c"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", OUT / "load.so", *sources, "-lcrypto"], check=True)
    return OUT / "load.so"


def template(number: int, is_distinct: bool = False) -> list[bytes]:
    """The records of one kind of device.

    A visitor's serial number goes in a laptop's canvas and fonts, and in an Android phone's model. iPhones stay alike.
    """
    signals = devices.honest(devices.in_full(devices.anyone(number)), deep=False)
    if signals["platform"] == "Win32":
        signals["canvas"] = signals["canvas"][:8] + _SERIAL
        signals["fonts"] = [*signals["fonts"], *(f"Font {letter}{_SERIAL}" for letter in "ABCDEF")]
    if is_distinct or "model" in signals:
        signals["model"] = _SERIAL
    return envelope.to_records(signals, url=f"https://shop.example/products/{number}")


def _header_lines(number: int) -> bytes:
    """Chromium's, in its order, which with the length are fifteen. An iPhone sends no client hints."""
    signals = devices.anyone(number)
    system = {"Win32": "Windows", "Linux armv81": "Android"}.get(signals["platform"])
    first, *others = signals["languages"]
    headers = {
        "Host": "id.shop.example",
        "Connection": "keep-alive",
        "sec-ch-ua-platform": f'"{system}"',
        "User-Agent": signals["user_agent"],
        "sec-ch-ua": '"Not;A=Brand";v="8", "Chromium";v="150", "Google Chrome";v="150"',
        "sec-ch-ua-mobile": f"?{system == 'Android':d}",
        "Accept": "*/*",
        "Origin": "https://shop.example",
        "Sec-Fetch-Site": "same-site",
        "Sec-Fetch-Mode": "cors",
        "Sec-Fetch-Dest": "empty",
        "Referer": "https://shop.example/",
        "Accept-Encoding": "gzip, deflate, br, zstd",
        "Accept-Language": ",".join([first, *(f"{each};q=0.{9 - place}" for place, each in enumerate(others))]),
    }
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items() if system or "-ch-" not in name).encode()


def _pack_record(record: bytes) -> bytes:
    places = [found.start() for found in re.finditer(_SERIAL.encode(), record)]
    assert len(record) <= RECORD_BYTES
    return struct.pack(f"<I{SERIALS}H{RECORD_BYTES}s", len(record), *places, *[0] * (SERIALS - len(places)), record)


class Crowd:
    """Enrols `size` visitors with the server on `port`. One crowd is driven at a time.

    A distinct crowd has no lookalikes, so any change of a visitor's ID is the server's fault.
    """

    def __init__(self, path: Path, port: int, site_key: str, size: int, is_distinct: bool = False) -> None:
        self._path = path
        self.port = port
        self._library = ctypes.CDLL(str(library_path()))
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/v1/keys") as response:
            key = json.load(response)
        with path.open("wb") as file:
            file.write(struct.pack("<4I32s", key["key_id"], 0, 0, 0, site_key.encode()))
            for number in range(TEMPLATES):
                file.writelines(map(_pack_record, [_header_lines(number), *template(number, is_distinct)]))
            for _ in range(CREDENTIALS):
                credential = envelope.agree(site_key, key["key_id"], base64.urlsafe_b64decode(key["public_key"] + "=="))
                file.write(credential.value + credential.key)
            file.truncate(file.tell() + size * VISITOR_BYTES)
        statuses = self._drive(_Plan(count=size, port=port, connections=CONNECTIONS, enrols=True))["status"]
        if (statuses != 200).any():
            raise RuntimeError(f"some visitors could not be enrolled; the answers were {Counter(statuses.tolist())}")

    def paced(
        self,
        workload: Workload,
        rate: float,
        seconds: float,
        connections: int = 256,
        stock: int = 0,
        *,
        pools: bool = False,
        port: int | None = None,
    ) -> Outcomes:
        """Seals `stock` requests ahead, and any more as it goes. With a `port`, they go there instead."""
        count = int(rate * seconds)
        stock = min(stock, count, MAX_STOCK)
        return self._drive(_Plan(rate, count, stock, port or self.port, connections, *workload[1:], pools=pools))

    def decided(self, workload: Workload, count: int, admin_port: int, secret_key: str) -> WrkResult:
        """The whole job at its peak: each connection makes a visit, and then asks for its decision as a sign-up."""
        plan = _Plan(0, count, count, self.port, CONNECTIONS, *workload[1:], admin_port=admin_port)
        plan.secret_key = secret_key.encode()
        outcomes = self._drive(plan)
        if (outcomes["status"] != 200).any():
            raise RuntimeError("some visits or decisions failed")
        p50, p95, p99 = (percentile(outcomes, percent) for percent in (50, 95, 99))
        return WrkResult(count, plan.seconds, p50, p95, p99, 0)

    def sample(self) -> bytes:
        """One request with a token, head and all."""
        request = ctypes.create_string_buffer(16384)
        self._open()
        size = self._library.next_request(request, 0, 0)
        return request.raw[:size]

    def wrk(self, workload: Workload, seconds: int, stock: int, port: int | None = None) -> WrkResult:
        """Seals `stock` requests ahead, and any more as it goes. Raises unless every answer was a 200.

        With a `port`, a stock goes there instead, over and over.
        """
        supply = [CYCLED_STOCK, "again"] if port else [min(stock, MAX_STOCK)]
        script = [library_path(), self._path, *workload[1:], *supply]
        return run_wrk(port or self.port, CONNECTIONS, seconds, "wrk.lua", *script)

    def _open(self) -> None:
        if self._library.open_crowd(bytes(self._path)):
            raise OSError(f"cannot map {self._path}")

    def _drive(self, plan: _Plan) -> Outcomes:
        outcomes = np.zeros(plan.count, OUTCOME)
        self._open()
        self._library.drive(ctypes.byref(plan), ctypes.c_void_p(outcomes.ctypes.data))
        return outcomes


def run_wrk(port: int, connections: int, seconds: int, script: str, *arguments: object) -> WrkResult:
    """Raises unless every answer was a 200."""
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", HERE / script]
    command = [program("wrk"), *options, f"http://127.0.0.1:{port}", "--", *arguments]
    before = _children_cpu_s()
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    requests, duration, errors, p50, p95, p99 = map(float, output.rpartition("result ")[2].split())
    if errors:
        raise RuntimeError(f"{errors:.0f} of {requests:.0f} requests failed:\n{output}")
    prepared_s = float(output.partition("prepared ")[2].split()[0])
    return WrkResult(int(requests), duration, p50, p95, p99, _children_cpu_s() - before - prepared_s)


def percentile(outcomes: Outcomes, percent: float) -> float:
    return float(np.percentile(outcomes["latency_ms"][outcomes["status"] != 0], percent))


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
