"""Address data for tests and benchmarks. All of it is made up."""

import random
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_network
from pathlib import Path
from typing import Any

from mmdb_writer import MMDBWriter, SearchTreeLeaf, SearchTreeNode
from netaddr import IPSet

LANGUAGES = ("de", "en", "es", "fa", "fr", "ja", "ko", "pt-BR", "ru", "zh-CN")
COUNTRIES = ("US", "DE", "BR", "IN", "JP", "GB", "FR", "ID", "NG", "AU")
# Round figures for the public files of each kind: entries of a list, or networks and distinct records.
LIST_SIZES = {"tor": 1_500, "vpn": 12_000, "relay": 290_000, "datacenter": 45_000, "googlebot": 300}
MMDB_SIZES = {"location": (6_000_000, 200_000), "asn": (700_000, 80_000)}


def write_mmdb(path: Path, records: Mapping[str, Any], title: str = "Made-Up", ip_version: int = 6) -> Path:
    """`records` are by CIDR."""
    writer = MMDBWriter(ip_version, title, ipv4_compatible=ip_version == 6)
    for network, record in records.items():
        writer.insert_network(IPSet([network]), record)
    writer.to_db_file(str(path))
    return path


def city(country: str, name: str, latitude: float, longitude: float) -> dict[str, Any]:
    """A record in the nested layout, with as many translations as a public file has."""
    return {
        "city": {"names": {"en": name}},
        "continent": {"code": "EU", "geoname_id": 1, "names": dict.fromkeys(LANGUAGES, "Europe")},
        "country": {"iso_code": country, "geoname_id": 2, "names": dict.fromkeys(LANGUAGES, f"Land of {country}")},
        "location": {"latitude": latitude, "longitude": longitude},
        "subdivisions": [{"iso_code": "RE", "names": {"en": f"Region of {name}"}}],
    }


def network(asn: int, name: str) -> dict[str, Any]:
    return {"autonomous_system_number": asn, "autonomous_system_organization": name}


def simulate(folder: Path, scale: float = 1.0) -> dict[str, Path]:
    """A file for `tracio ipdata add` by each kind. The MMDB files cover all of IPv4, and 2000::/12.

    At full scale this takes some minutes and 2 GB of memory, so files that the folder already has are kept.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {kind: folder / f"{kind}-{scale:g}" for kind in (*MMDB_SIZES, *LIST_SIZES)}
    for kind, path in paths.items():
        if path.exists():
            continue
        dice, partial = random.Random(kind), path.with_name("partial")
        if kind in LIST_SIZES:
            partial.write_text("".join(f"{_cidr(dice)}\n" for _ in range(int(LIST_SIZES[kind] * scale) + 1)))
        else:
            networks, records = (int(size * scale) + 4 for size in MMDB_SIZES[kind])
            _write_tree(partial, dice, networks, [_record(kind, dice, number) for number in range(1, records)])
        partial.rename(path)
    return paths


def address(dice: random.Random) -> str:
    """One that the simulated files cover. A third are IPv6."""
    if dice.random() < 1 / 3:
        return str(IPv6Address(0x200 << 116 | dice.getrandbits(116)))
    return str(IPv4Address(dice.getrandbits(32)))


def _cidr(dice: random.Random) -> str:
    first = address(dice)
    return str(ip_network((first, dice.randint(40, 64) if ":" in first else dice.randint(22, 32)), strict=False))


def _record(kind: str, dice: random.Random, number: int) -> dict[str, Any]:
    if kind == "asn":
        return network(number, f"Network number {number}")
    return city(dice.choice(COUNTRIES), f"City {number}", dice.uniform(-60, 70), dice.uniform(-180, 180))


def _write_tree(path: Path, dice: random.Random, networks: int, records: Sequence[dict[str, Any]]) -> None:
    """Builds the writer's tree itself, since inserting millions of networks one by one would take an hour."""
    leaves = [SearchTreeLeaf(record) for record in records]

    def split(count: int, bits: int) -> Any:
        if count == 1 or bits == 0:  # the cube makes a few places large, and most small
            return leaves[int(len(leaves) * dice.random() ** 3)]
        left = min(max(round(count * dice.uniform(0.35, 0.65)), 1), count - 1)
        return SearchTreeNode(split(left, bits - 1), split(count - left, bits - 1))

    writer = MMDBWriter(6, "Simulated")
    for prefix, count, bits in (("0" * 96, networks * 2 // 3, 32), (f"{0x200:012b}", networks // 3, 52)):
        node: Any = writer.tree
        for bit in prefix[:-1]:
            node = node.get_or_create(int(bit))
        node[int(prefix[-1])] = split(count, bits)
    writer.to_db_file(str(path))
