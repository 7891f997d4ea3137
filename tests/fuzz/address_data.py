"""The fuzz targets for address data and for signed requests. targets.py runs them."""

import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

import atheris

from tests.harness.ipdata import city, network, write_mmdb
from tracio._core.risk.mmdb import Mmdb
from tracio._core.risk.networks import Networks
from tracio._core.risk.ranges import Ranges, compile_ranges

with atheris.instrument_imports(include=["http_sf", "tracio.addresses"]):
    from tracio.addresses.keys import read_directory
    from tracio.addresses.lists import Entries
    from tracio.addresses.signatures import SignedAgents

DIRECTORY = json.dumps({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "Q" * 43, "nbf": 1, "exp": 4e12}]})
KEYS = read_directory(DIRECTORY, "agent")[0]
AGENTS = SignedAgents(KEYS, ["https://id.example"])
ADDRESSES = (b"192.0.2.1", b"255.255.255.255", b"2001:db8::1")
SCRATCH = Path(f"/proc/self/fd/{os.memfd_create('mmdb')}")


def lists(data: bytes) -> None:
    """Lists as text, as JSON and compiled, and directories of keys."""
    text, entries = data.decode(errors="replace"), Entries()
    with contextlib.suppress(ValueError):
        entries.read(text, skip_bad_lines=True)
    ranges = Ranges(entries.compiled())
    assert all(ranges.has(b"::", number) for number, _ in entries.asns)
    with contextlib.suppress(ValueError):
        given = Ranges(data)
        for address in ADDRESSES:
            given.has(address, 64500)
    with contextlib.suppress(ValueError):
        read_directory(text, "agent")


def mmdb(data: bytes) -> None:
    """An MMDB file, and its compiled form, which can change under its mapping."""
    SCRATCH.write_bytes(data)
    with contextlib.suppress(ValueError):
        SCRATCH.write_bytes(_compiled(SCRATCH))
    with contextlib.suppress(ValueError, OSError), SCRATCH.open("rb") as file:
        networks = Networks(file.fileno(), SCRATCH.stat().st_size)
        for address in ADDRESSES:
            networks.get(address)


def _compiled(path: Path) -> bytes:
    Mmdb(path).compile(out := io.BytesIO())
    return out.getvalue()


def signatures(data: bytes) -> None:
    """Web Bot Auth's three headers, a line each. Nobody has the private key, so nothing may verify."""
    headers = dict(zip(("signature-input", "signature", "signature-agent"), data.split(b"\n"), strict=False))
    signer = AGENTS(b"/v1/identify?key=pk", {**headers, "user-agent": b"a", "origin": None}, 2000)
    assert not (signer and signer.is_verified)


def _small_files() -> list[bytes]:
    flat = {"country": "de", "city": "Zürich", "lat": "47.4", "lng": 8.5, "asn": "AS64500"}
    records = {"192.0.2.0/24": city("DE", "Berlin", 52.5, 13.4) | network(64500, "Net"), "2001:db8::/32": flat}
    with tempfile.TemporaryDirectory() as folder:
        path = write_mmdb(Path(folder, "seed"), records)
        return [path.read_bytes(), _compiled(path)]


SEEDS = {
    lists: [
        b'network,name\n"192.0.2.0/24";a # b\nAS 64500\n2001:db8::1 - 2001:db8::9\nExitAddress 192.0.2.7 2026\n',
        b'{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv6Prefix": "::ffff:0:0/100"}], "ips": ["AS1"]}',
        compile_ranges([(1, 2)], [(4 * n, 4 * n) for n in range(20)], [(1, 2)]),
        DIRECTORY.encode(),
    ],
    mmdb: _small_files(),
    signatures: [
        b'a=("@authority" "@target-uri" "user-agent" "signature-agent";key="a");created=1;expires=9;keyid="%s";'
        b'tag="web-bot-auth";x=?1;y=@5;z=%%"a"\na=:%s==:\na="https://agent.example";b=1.5'
        % (KEYS[0].thumbprint.encode(), b"A" * 86)
    ],
}
