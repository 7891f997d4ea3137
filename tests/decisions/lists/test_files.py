"""Values and files, as people write them."""

import contextlib
import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.test_readme import blocks
from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.lists.entries import Draft, ListEntry
from tracio.decisions.lists.files import Defaults, read_drafts, read_expiry
from tracio.decisions.lists.kinds import KINDS, canonical
from tracio.decisions.lists.values import InvalidEntry
from tracio.processes.admin.dashboard.downloads import csv_chunks, fields


def read(text, kind="address", notices=None):
    drafts = read_drafts(text, Defaults("block", kind), ([] if notices is None else notices).append)
    return [(draft.value, draft.note) for draft in drafts]


@pytest.mark.parametrize(
    ("kind", "value", "spellings"),
    [
        ("address", "192.0.2.1", [" 192.0.2.1/32", "::FFFF:192.0.2.1", "::ffff:c000:201/128"]),
        ("address", "192.0.2.0/24", ["192.0.2.77/24", "::ffff:192.0.2.0/120"]),
        ("address", "2001:db8::/32", ["2001:0DB8:0:0::1/32"]),
        ("asn", "64500", ["AS64500", "as 64500", "064500"]),
        ("country", "DE", ["de", " De "]),
        ("account", " Ann ", []),
    ],
)
def test_each_value_has_one_spelling(kind, value, spellings):
    assert {canonical(kind, each) for each in [value, *spellings]} == {value}


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("address", ["", "1.2.3", "01.2.3.4", "1.2.3.4/33", "1.2.3.4/", "1.2.3.4/-1", "1.2.3.4:80", "fe80::1%a", "\0"]),
        ("asn", ["0", "AS", "4294967296", "1.5"]),
        ("country", ["Germany", "DEU", "uk", "ß"]),
        ("visitor", ["a" * 19, "é" * 20]),
        ("account", ["", "é" * 513, "\ud800"]),
    ],
)
def test_what_is_no_such_value_is_refused(kind, values):
    for value in values:
        with pytest.raises(InvalidEntry):
            canonical(kind, value)


@given(st.ip_addresses(), st.integers(0, 128))
def test_a_range_is_spelt_as_the_standard_library_spells_it(address, prefix):
    address = getattr(address, "ipv4_mapped", None) or address
    prefix %= address.max_prefixlen
    assert canonical("address", f"{address.exploded}/{prefix}") == str(ipaddress.ip_network((address, prefix), False))


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\n\n192.0.2.1 # spam\n  10.0.0.0/8",
        "; a comment\r192.0.2.1 ; spam\r10.0.0.0/8\r",
        '"192.0.2.1","spam"\r\n,\r\n10.0.0.0/8,\r\n',
        "Values,\nip,note\n192.0.2.1,spam\n10.0.0.0/8\n",
        "value,note\n192.0.2.1,spam\n10.0.0.0/8\n",
        "sep=;\r\nComment;IP Address\r\nspam;192.0.2.1\r\n;\r\n;10.0.0.0/8\r\n",
        "Bans of May\t\t\n\nCIDR\tEmail\tNotes\n192.0.2.1\ta@b\tspam\n# more\nCIDR\tEmail\tNotes\n10.0.0.0/8\t\t\n",
    ],
)
def test_each_form_of_a_file_gives_the_same_entries(text):
    assert read(text) == [("192.0.2.1", "spam"), ("10.0.0.0/8", "")]


@pytest.mark.parametrize(
    ("kind", "text", "entries"),
    [
        ("country", "RU,BY,KP", [("RU", ""), ("BY", ""), ("KP", "")]),
        ("country", '"ru"; "by" ;sanctions, 2022', [("RU", "sanctions, 2022"), ("BY", "sanctions, 2022")]),
        ("country", "RU BY # KP", [("RU", "KP"), ("BY", "KP")]),
        ("country", "RU,US sanctions\nBY,ok", [("RU", "US sanctions"), ("BY", "ok")]),
        ("address", "192.0.2.1 ::1\t10.0.0.0/8", [("192.0.2.1", ""), ("::1", ""), ("10.0.0.0/8", "")]),
        ("address", "192.0.2.1,31.01.2041 12:00:00,like ::1", [("192.0.2.1", "31.01.2041 12:00:00,like ::1")]),
        ("asn", "AS 64500|AS64501 AS64502", [("64500", ""), ("64501", ""), ("64502", "")]),
        ("address", "192.0.2.1,blocked IP", [("192.0.2.1", "blocked IP")]),
        ("asn", "64500,64501", [("64500", ""), ("64501", "")]),
        ("visitor", f"{'a' * 20},{'b' * 20}", [("a" * 20, ""), ("b" * 20, "")]),
        ("account", "a@example.com; b@example.com", [("a@example.com", ""), ("b@example.com", "")]),
        ("account", "a@example.com b@example.com", [("a@example.com", ""), ("b@example.com", "")]),
    ],
)
def test_a_line_may_hold_several_values_and_then_a_note(kind, text, entries):
    assert read(text, kind) == entries


@pytest.mark.parametrize(
    "heading",
    [
        "Customer e-mail",
        "E-Mail-Adresse",
        "customer_id",
        "Blocked users",
        "Login",
        '"User Email:"',
        "May bans\n\nemail",
    ],
)
def test_a_heading_is_no_account(heading):
    assert read(f"{heading}\nann\n", "account") == [("ann", "")]


@pytest.mark.parametrize(
    "text", ["José\nmüller\nzoë", "banned_user\nann\nbob", "ann\nb@example.com", "Jo Doe\nAl Roe\nann", "customer1"]
)
def test_a_first_account_is_no_heading(text):
    assert [value for value, _ in read(text, "account")] == text.split("\n")


def test_a_plain_column_name_wins_over_a_longer_one():
    assert read("Customer,email\nAnn Lee,ann\n", None) == [("ann", "")]


NAMES = st.text(" '\"+=-@*;,#\t\r\n\u200baé1", min_size=1)


@given(st.lists(NAMES | st.sampled_from(["+4915112345678", "'+49", "block", "value"]), min_size=1), NAMES)
def test_the_dashboards_file_gives_back_its_entries(accounts, note):
    entries = [ListEntry("0", "trust", "account", each, note, "=jo", 1, 2_211_580_800_123) for each in accounts]
    text = b"".join(csv_chunks([entries], fields(*ListEntry.__struct_fields__))).decode("utf-8-sig")
    assert list(read_drafts(text, Defaults(), lambda _: None)) == [
        Draft("trust", "account", each, note, "=jo", 2_211_580_800_123, is_exact=True) for each in accounts
    ]


def test_a_column_cut_from_the_dashboards_file_loses_its_guard():
    assert read("value\n'+49151\n", "account") == read("'+49151\n", "account") == [("+49151", "")]


def test_what_is_left_out_is_named():
    assert read("Bans\nemail,age\nann,3\n", None, notices := []) == [("ann", "")]
    assert notices == ["left out line 1, which is above the header: 'Bans'", "left out these columns: 'age'"]
    assert read('user\n"Doe, Jo"\nemail\n', "account", notices) == [("Doe, Jo", ""), ("email", "")]
    assert "took line 1" in notices[-1]


def test_the_manuals_file_needs_no_flags():
    assert list(read_drafts(blocks("docs/lists.md", "csv")[0], Defaults(author="jo"), print)) == [
        Draft("block", "account", "ann@example.com", "three chargebacks", "jo"),
        Draft("trust", "asn", "64500", "our office", "jo", 2_211_580_800_000),
    ]


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("192.0.2.1\n\n192.0.2\n" + "x\n" * 12, "address", r"(?s)line 3: '192.0.2' is not.*line 12: .*and 3 more"),
        ("ann,fraud\n", "account", "line 1: put the account in"),
        ("ann\u200b\n", "account", "invisible character"),
        ("user_id\n1.23457E+11\n", None, "line 2: a spreadsheet has rounded"),
        ("value,note\nDoe, Jo,fraud\n", "account", "line 2: it has more columns"),
        ('value,note\nann,"fraud\nbob,spam\n', "account", "stray quote"),
        ("ip,email\n", None, "choose it with --kind"),
        ("email,user\n", None, "two columns could be the account"),
        ("value,expires\nDE,01/02/2040\n", "country", "line 2: '01/02/2040' is ambiguous"),
        ("RU,BY,XX\n", "country", "line 1: no country has the code XX"),
        ("RU,no\n", "country", "'no' could be a note or another country"),
        ("AS64500,12\n", "asn", "'12' could be a note or another asn"),
        ("192.0.2.1,spam,192.0.2.2\n", "address", "could be a note or another address"),
        ("192.0.2.1,192.0.2.999\n", "address", "'192.0.2.999' is not an address"),
        ("ann\n*@mailinator.com\n", "account", "line 2: .*no patterns"),
        ("email\n@mailinator.com\n", "account", "line 2: .*no patterns"),
        ("zoe\u0308\n", "account", "accents as separate characters"),
        ('"ann "\n', "account", "a space"),
        ("Ann <ann@example.com>\n", "account", "more than one e-mail address, or other text"),
        ("Kunde\nann@example.com\nbob@example.com\n", "account", "line 1: 'Kunde' looks like a heading"),
        ("Gesperrte Kunden\nann\nbob\n", "account", "looks like a heading"),
        ("Chargeback e-mail\nann\n", "account", "looks like a heading"),
        ("uid\n1001\n1002\n", "account", "looks like a heading"),
        ("value,expires\nDE,2001-02-03\n", "country", "line 2: the expiry must be in the future"),
        ("value,list\nDE,allow\n", "country", "the list is one of block, trust"),
        ("DE\n", None, "give --list and --kind"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(text, kind, cause):
    with pytest.raises(InvalidEntry, match=cause):
        read(text, kind)


def test_an_expiry_is_a_time_or_a_length_of_time():
    spellings = ["2040-01-31", "2040-01-31t02:00+02:00", "2040-01-31 00:00 UTC", "2211580800000"]
    assert set(map(read_expiry, spellings)) == {2_211_580_800_000}
    assert now_ms() <= read_expiry("30d") - 30 * DAY_MS <= now_ms()


PIECES = [*',;\t"#\n\r\0 é', "value", "ip", "kind", "expires", "account", "::1", "/8", "9" * 30, "0001-01-01", "de"]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from([None, *KINDS]))
def test_any_text_gives_canonical_entries_or_a_message(text, kind):
    with contextlib.suppress(InvalidEntry):
        for draft in read_drafts(text, Defaults("block", kind), print):
            assert canonical(draft.kind, draft.value) == draft.value
