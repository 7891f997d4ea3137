"""MMDB files: their layouts, the check before one is used, and damage afterwards."""

import contextlib
import gzip
import os
import random
from ipaddress import ip_network

import pytest
from mmdb_writer import MmdbF32, MMDBWriter
from netaddr import IPSet

from tests.harness import ipdata
from tests.harness.ipdata import city, network, write_mmdb
from tracio._core.risk.mmdb import Mmdb
from tracio._core.risk.networks import Networks

BERLIN = ["DE", "Germany", "Berlin", "Europe/Berlin", ""]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return ipdata.simulate(tmp_path_factory.mktemp("simulated"), scale=0.0002)


def compiled(path):
    with (target := path.with_name("compiled")).open("wb") as file:
        Mmdb(path).compile(file)
    return target


def mapped(path):
    with path.open("rb") as file:
        return Networks(file.fileno(), path.stat().st_size)


def networks_of(tmp_path, records, **options):
    return mapped(compiled(write_mmdb(tmp_path / "a.mmdb", records, **options)))


def read(tmp_path, record):
    return networks_of(tmp_path, {"192.0.2.0/24": record}).get(b"192.0.2.1")


@pytest.mark.parametrize(
    "record",
    [
        {
            "city": {"names": {"fr": "Berline", "en": "Berlin"}},
            "continent": {"code": "EU", "names": {"en": "Europe"}},
            "country": {"iso_code": "DE", "is_in_european_union": True, "names": {"en": "Germany"}},
            "registered_country": {"iso_code": "US", "names": {"en": "United States"}},
            "location": {"latitude": 52.5, "longitude": 13.25, "time_zone": "Europe/Berlin"},
            "postal": {"code": "10115"},
            "subdivisions": [{"iso_code": "BE", "names": {"en": "Land Berlin"}}, {"iso_code": "X"}],
        },
        {"country_code": "de", "country_name": "Germany", "continent": "EU", "continent_name": "Europe"}
        | {"region_code": "BE", "state1": "Land Berlin", "city": "Berlin", "postcode": "10115"}
        | {"timezone": "Europe/Berlin", "latitude": MmdbF32(52.5), "longitude": MmdbF32(13.25)},
        {"country_code": "DE", "country": "Germany", "continent_code": "EU", "continent": "Europe"}
        | {"region_code": "BE", "region": "Land Berlin", "city": "Berlin", "postal_code": "10115"}
        | {"timezone": "Europe/Berlin", "lat": "52.5", "lng": "13.25"},
    ],
    ids=["nested", "flat", "flat, with numbers as text"],
)
def test_each_layout_gives_the_same_place(tmp_path, record):
    assert read(tmp_path, record) == (BERLIN, 52.5, 13.25, 0, 0)


@pytest.mark.parametrize("record", [network(4200000000, "Zürich"), {"asn": "AS4200000000", "as_name": "Zürich"}])
def test_each_layout_gives_the_same_network(tmp_path, record):
    texts, *_, asn = read(tmp_path, record)
    assert (texts[-1], asn) == ("Zürich", 4200000000)


@pytest.mark.parametrize(
    "record",
    [
        {"country_code": "-", "latitude": 0.0, "longitude": 0.0, "asn": ""},
        {"country_code": "ZZ", "latitude": 91.0, "longitude": 1.0, "asn": -5},
        {"country_code": 12, "latitude": 1.0, "city": ["a"], "asn": "AS1x"},
    ],
)
def test_stand_ins_and_impossible_values_are_unknown(tmp_path, record):
    texts, latitude, longitude, _, asn = read(tmp_path, record)
    assert (any(texts), latitude, longitude, asn) == (False, 0, 0, 0)


def test_a_file_of_ipv4_alone_knows_no_ipv6_address(tmp_path):
    mmdb = networks_of(tmp_path, {"32.0.0.0/8": network(1, "a")}, ip_version=4)
    assert mmdb.get(b"32.1.13.184")[-1] == 1
    assert mmdb.get(b"2001:db8::1") is None
    assert mmdb.get(b"33.0.0.0") is None


@pytest.mark.parametrize(("whole", "bits"), [("0.0.0.0/0", 32), ("8000::/1", 128)])
def test_each_network_is_found_from_its_first_address_to_its_last(tmp_path, whole, bits):
    dice, parts = random.Random(2), [ip_network(whole)]
    while len(parts) < 600:
        index = dice.choice([0, -1, dice.randrange(len(parts))]) % len(parts)
        if parts[index].prefixlen < bits:
            parts[index : index + 1] = parts[index].subnets()
    numbers = {part: dice.randrange(5) for part in parts}
    networks = networks_of(tmp_path, {str(part): network(asn, "a") for part, asn in numbers.items() if asn})
    for part, asn in numbers.items():
        assert [(networks.get(str(part[end]).encode()) or [0])[-1] for end in (0, -1)] == [asn, asn]


def test_ipv4_is_compiled_once_however_many_tunnels_lead_to_it(tmp_path):
    writer = MMDBWriter(6, ipv4_compatible=True)
    writer.insert_network(IPSet(["192.0.2.0/24", "2001:db8::1/128"]), network(1, "a"))
    ipv4, tunnel = writer.tree, writer.tree
    for _ in range(96):
        ipv4 = ipv4[0]
    for bit in f"{0x2002:016b}"[:-1]:
        tunnel = tunnel.get_or_create(int(bit))
    tunnel[0] = ipv4
    writer.to_db_file(str(tmp_path / "a.mmdb"))
    networks = mapped(compiled(tmp_path / "a.mmdb"))
    addresses = (b"192.0.2.1", b"2001:db8::1", b"2001:db8::2", b"2002:c000:201::")
    assert [bool(networks.get(each)) for each in addresses] == [True, True, False, False]


def overwritten(data, share, filler):
    start = int(len(data) * share)
    return data[:start] + filler + data[start + len(filler) :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-20], "damaged"),
        (lambda data: data[len(data) // 2 :], "damaged"),
        (lambda data: gzip.compress(data)[:-99], "cut short"),
        (lambda data: overwritten(data, 0.1, bytes(64)), "search tree"),
        (lambda data: overwritten(data, 0.1, b"\0\0\1" * 20), "damaged"),
        (lambda data: overwritten(data, 0.1, b"\xff" * 64), "search tree"),
        (lambda data: overwritten(data, 0.8, b"\xff" * 999), "damaged"),
        (lambda data: data.replace(b"City 1", b"City \xff"), "not UTF-8"),
        (lambda data: b"<html><h1>403 Forbidden</h1></html>", "a web page"),
        (lambda data: b"192.0.2.1\n", "not an MMDB file"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause_and_the_old_one_stays(host, files, spoil, cause):
    data = files["location"].read_bytes()
    assert host.add("location", gzip.compress(data)).code == 0
    before = host.path("location").read_bytes()
    done = host.add("location", spoil(data))
    assert done.code == 1
    assert cause in done.err
    assert host.path("location").read_bytes() == before


@pytest.mark.parametrize(("kind", "other"), [("location", "asn"), ("asn", "location")])
def test_a_file_of_the_other_kind_is_refused(host, files, kind, other):
    assert f"it holds {other} data" in host.run("add", kind, files[other]).err
    assert host.status()[kind] == {"state": "missing"}


def test_a_name_over_the_limit_is_refused(host, tmp_path):
    path = write_mmdb(tmp_path / "a.mmdb", {"192.0.2.0/24": city("DE", "x" * 1025, 1, 1)})
    assert "over the limit" in host.run("add", "location", path).err


def damage(path, dice):
    with path.open("r+b") as file:
        file.seek(dice.randrange(path.stat().st_size))
        file.write(dice.choice([dice.randbytes(1), dice.randbytes(99), dice.randbytes(1) * 5000]))


def test_any_damaged_mmdb_file_is_compiled_or_refused(files, tmp_path):
    dice, path, refusals = random.Random(1), tmp_path / "a.mmdb", 300
    for _ in range(refusals):
        path.write_bytes(files["location"].read_bytes())
        damage(path, dice)
        with contextlib.suppress(ValueError):
            mapped(compiled(path))
            refusals -= 1
    assert 150 < refusals < 300


def test_no_damage_to_a_mapped_file_ends_the_process_or_garbles_a_record(files, tmp_path):
    dice, whole, path = random.Random(1), compiled(files["location"]).read_bytes(), tmp_path / "mapped"
    addresses = [ipdata.address(dice).encode() for _ in range(100)]
    misses = 0
    for turn in range(300):
        path.write_bytes(whole)
        networks = mapped(path)
        damage(path, dice)
        if turn % 3 == 0:
            os.truncate(path, dice.choice([0, dice.randrange(len(whole))]))
        records = [networks.get(each) for each in addresses]
        assert all(f"Land of {texts[0]}" == texts[1] for texts, *_ in filter(None, records))
        misses += records.count(None)
    assert 0 < misses < 300 * len(addresses)
    networks.close()
    assert networks.get(addresses[0]) is None
