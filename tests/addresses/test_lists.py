"""Lists as people save them and as publishers serve them."""

import contextlib
import gzip
import json
from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio._core.risk.ranges import Ranges, compile_ranges
from tracio.addresses.lists import Entries

PLAIN = "192.0.2.7\n198.51.100.0/24\n2001:db8:1::/48\nAS64500\n"


def compiled(text):
    entries = Entries()
    entries.read(text)
    return entries.compiled()


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("\n", "\r").lower().encode(),
        gzip.compress(PLAIN.upper().encode(), mtime=0),
        "# Zürich\n\n 192.0.2.7\t# one\n198.51.100.0 / 24 ; two\n2001:DB8:1:0::/48\nAS 64500 Café".encode("cp1252"),
        'Our list\nnetwork;name\n"192.0.2.7";"a;b"\n;\n198.51.100.0/255.255.255.0;\n2001:db8:1::/48|x\n“ASN64500”,x\n',
        "::ffff:192.0.2.7\n198.51.100.0 - 198.51.100.99\n198.51.100.50-198.51.100.255\n2001:db8:1::/48\u200b\nAS64500",
        json.dumps(PLAIN.split()),
        PLAIN.encode("utf-16-le"),
        "192.0.2.7, 198.51.100.0/24 2001:db8:1::/48,AS1\nAS64500 # Москва".encode("cp1251"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(host, saved):
    assert host.add("vpn", saved).code == 0
    assert host.path("vpn").read_bytes().startswith(compiled(PLAIN))


V4, V6 = "192.0.2.0/24", "2001:db8::/64"
PUBLISHED = {
    "a relay's CSV": f"{V4},GB,GB-EN,London,\n{V6},DE,,,\n",
    "a crawler": {"creationTime": "2026-01-02T03:04:05.000000", "prefixes": [{"ipv6Prefix": V6}, {"ipv4Prefix": V4}]},
    "AWS": {
        "syncToken": "1767323045",
        "prefixes": [{"ip_prefix": V4, "region": "eu-west-1", "network_border_group": "eu-west-1"}],
        "ipv6_prefixes": [{"ipv6_prefix": V6, "service": "EC2"}],
    },
    "Azure": {"values": [{"name": "a", "properties": {"addressPrefixes": [V4, V6], "networkFeatures": ["API"]}}]},
    "Oracle": {"regions": [{"region": "a", "cidrs": [{"cidr": V4, "tags": ["OCI"]}, {"cidr": V6}]}]},
    "Cloudflare": {"result": {"ipv4_cidrs": [V4], "ipv6_cidrs": [V6], "etag": "ab"}, "errors": []},
    "Fastly": {"addresses": [V4], "ipv6_addresses": [V6]},
}


@pytest.mark.parametrize("content", PUBLISHED.values(), ids=list(PUBLISHED))
def test_a_publishers_layout_is_read_without_remark(content):
    entries = Entries()
    assert entries.read(content if isinstance(content, str) else json.dumps(content, indent=1)) == []
    assert entries.compiled() == compiled(f"{V4}\n{V6}")


def test_tors_relay_details_give_the_exits_of_both_families_and_no_other_relay():
    relays = [
        {"or_addresses": ["192.0.2.7:443", "[2001:db8::7]:443"], "exit_addresses": ["192.0.2.8"], "flags": ["Exit"]},
        {"or_addresses": ["192.0.2.1:443", "[2001:db8::1]:443"], "flags": ["Guard", "Running"]},
        {"or_addresses": ["[2001:db8::9]:9001"]},
    ]
    text = json.dumps({"version": "8.0", "relays_published": "2026-01-02 03:00:00", "relays": relays, "bridges": []})
    assert compiled(text) == compiled("192.0.2.7\n192.0.2.8\n2001:db8::7\n2001:db8::9")
    with pytest.raises(ValueError, match="or_addresses"):
        compiled('{"relays": [{"or_addresses": 7}]}')


def test_tors_detailed_exit_list_is_read():
    text = "ExitNode 00AB\nPublished 2026-01-02 03:04:05\nLastStatus 2026-01-02 04:00:00\n"
    assert compiled(f"{text}ExitAddress 192.0.2.7 2026-01-02 04:05:06\n{text}") == compiled("192.0.2.7")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("# nothing yet\n\n", "lists no address"),
        ("Too many requests", "lists no address"),
        ("\n<!DOCTYPE html>\n<p>Blocked:\n192.0.2.9\n", "a web page"),
        ('{"error": "blocked", "ip": "192.0.2.9"}', "lists no address"),
        ('{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv', "not whole JSON"),
        ('{"prefixes": [{"ipv4Prefix": "192.0.2.0/33"}]}', "$.prefixes[0].ipv4Prefix ('192.0.2.0/33')"),
        ("[" * 100_000, "not whole JSON"),
        ("192.0.2.999\n192.0.2.9\n", "line 1 ('192.0.2.999')"),
        ("192.0.2.9\nexample.com\nAS0\n64500\n", "line 2 ('example.com'), line 3 ('AS0'), line 4 ('64500')"),
        ("192.0.2.9\n" + "x\n" * 1005, "line 6 ('x') and 1,000 more"),
        ("192.0.2.9\n198.51.100.0/2", "line 2"),
        ("192.0.2.9-192.0.2.1\n", "line 1"),
        ("192.0.2.9\n\x1b[2J\n", "line 2 ('\\x1b[2J')"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-6], "cut short"),
        (b"PK\3\4" + bytes(50), "an archive"),
        (bytes(99) + b"\xab\xcd\xefMaxMind.com", "an MMDB file"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_list_is_refused_with_its_cause_and_the_old_one_stays(host, content, cause):
    host.add("tor", PLAIN)
    before = host.path("tor").read_bytes()
    done = host.add("tor", content)
    assert done.code == 1
    assert cause in done.err
    assert host.path("tor").read_bytes() == before
    assert not list(host.path("tor").parent.glob("*.draft"))


def test_all_that_is_passed_over_or_guessed_is_named(host):
    done = host.add("vpn", "first,last\n192.0.2.1,192.0.2.9\noops\n198.51.100.7/24\nAS64500", "--skip-bad-lines")
    assert done.out == "The vpn data now has 4 entries.\n"
    for remark in (
        "line 1 ('first,last'): taken as a heading",
        "line 2 ('192.0.2.1,192.0.2.9'): read as two addresses, not a range",
        "line 3 ('oops'): not an address",
        "line 4 ('198.51.100.7/24'): read as the whole network",
        "AS numbers match nothing",
    ):
        assert remark in done.err


def test_several_files_make_one_list_which_replaces_the_old(host):
    host.add("datacenter", "203.0.113.1")
    (host.folder / "a").write_text(V4)
    (host.folder / "b").write_text(V6)
    assert host.run("add", "Data-Centre", host.folder / "a", host.folder / "b").code == 0
    assert [host.lists("datacenter", each) for each in ("192.0.2.1", "2001:db8::1", "203.0.113.1")] == [1, 1, 0]


def test_an_ipv6_network_holds_no_ipv4_address():
    ranges = Ranges(compiled("::/3"))
    assert ranges.has(b"::1")
    assert not ranges.has(b"192.0.2.1")


def near_the_ends(bits):
    return (
        st.integers(0, 20)
        | st.integers(2**bits - 21, 2**bits - 1)
        | st.integers(2 ** (bits // 2) - 9, 2 ** (bits // 2) + 9)
    )


def pairs_of(bits):
    return st.lists(st.tuples(near_the_ends(bits), near_the_ends(bits)).map(sorted), max_size=8)


@given(pairs_of(128), pairs_of(32), pairs_of(32), near_the_ends(128), near_the_ends(32), near_the_ends(32))
def test_ranges_hold_exactly_what_was_listed(ipv6, ipv4, asns, long, short, asn):
    ranges = Ranges(compile_ranges(ipv6, ipv4, asns))

    def within(pairs, number):
        return any(first <= number <= last for first, last in pairs)

    assert ranges.has(str(IPv6Address(long)).encode()) == within(ipv6, long)
    assert ranges.has(str(IPv4Address(short)).encode(), asn) == (within(ipv4, short) or bool(asn and within(asns, asn)))


@pytest.mark.parametrize("count", [7, 8, 127, 128, 2100])
def test_ranges_that_fill_blocks_and_levels_are_all_found(count):
    pairs = [(10 * number + 3, 10 * number + 5) for number in range(count)]
    ranges = Ranges(compile_ranges(pairs, pairs, []))
    for family in (IPv4Address, IPv6Address):
        held = [number for number in range(10 * count + 20) if ranges.has(str(family(number)).encode())]
        assert held == [number for first, last in pairs for number in range(first, last + 1)]


PIECES = st.sampled_from([*PLAIN.split(), *'\n\n,;"-/#:[]{} ', "::", "AS", "9" * 5000, '"ip":', "ExitAddress ", "%a"])


@given(st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_is_read_or_refused(text):
    entries = Entries()
    with contextlib.suppress(ValueError):
        entries.read(text, skip_bad_lines=True)
    Ranges(entries.compiled())
