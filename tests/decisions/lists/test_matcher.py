"""Matching, from memory and straight from the journal, with no server around it."""

import ipaddress
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracio._core.decisions.entries import BUCKETS, EntryTable
from tracio.base.clock import now_ms
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.decisions.lists import matcher, store
from tracio.decisions.lists.entries import Draft, group_of
from tracio.decisions.lists.files import Defaults, read_drafts
from tracio.decisions.lists.kinds import KINDS, ListKind, Subject
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.lists.store import NoRoom, SiteLists
from tracio.decisions.policy import rule_on
from tracio.decisions.rules import RuleSet
from tracio.events.query.stored import Stored
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.erasures import Erasure, ErasureLog
from tracio.stores.journal.exchange import Exchange
from tracio.stores.journal.rows import FILE
from tracio.stores.journal.store import Journal, JournalUnavailable

SITE = 7
VISIT = {"visitor": "v" * 20, "account": "ann", "address": "203.0.113.9", "asn": "64500", "country": "DE"}


class Host:
    def __init__(self, directory):
        self.directory = directory
        self.registry = Registry(Settings(data_dir=str(directory)))
        self.registry.vault.current()
        self.log, self.journal = ErasureLog(directory), Journal(directory)
        self.lists, self.matcher = SiteLists(self.registry, SITE), Matcher(directory)
        self.exchange = Exchange(self.journal, bytes(32))

    def add(self, *fields, **more):
        return self.lists.add(Draft(*fields, **more))

    def matches(self, site_id=SITE, **changes):
        """Memory must agree with a matcher that has only just started, which asks the journal."""
        while not self.matcher.step():
            pass
        found = self.matcher.match(site_id, VISIT | changes)
        assert found == Matcher(self.directory).match(site_id, VISIT | changes)
        return found

    def values(self, *arguments, **changes):
        return {match.value for match in self.matches(*arguments, **changes)}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


def test_each_kind_matches_its_own_value_on_its_own_site(host):
    values = {"visitor": "v" * 20, "account": "ann", "address": "203.0.113.0/24", "asn": "AS64500", "country": "de"}
    added = [
        host.add(name, kind, value, f"{name} {kind}") for name in ("block", "trust") for kind, value in values.items()
    ]
    assert set(host.matches()) == {(each.list, each.kind, each.id, each.value, each.note) for each in added}
    assert [match.list for match in host.matches()] == ["block"] * 5 + ["trust"] * 5
    assert len(host.matches(address="::ffff:203.0.113.9")) == 10
    assert host.matches(SITE + 1) == host.matches(**dict.fromkeys(VISIT)) == []
    assert host.matches(visitor="ann", account="DE", address="203.0.114.9", asn="64501", country="FR") == []


@settings(max_examples=15)
@given(st.ip_addresses(), st.lists(st.tuples(st.integers(0, 127), st.integers(0, 128)), max_size=30))
def test_ranges_match_as_the_standard_library_says(address, changes):
    address = getattr(address, "ipv4_mapped", None) or address
    bits = address.max_prefixlen
    networks = [
        ipaddress.ip_network((type(address)(int(address) ^ 1 << flipped % bits), prefix % (bits + 1)), strict=False)
        for flipped, prefix in changes
    ] + [ipaddress.ip_network("::/0" if bits == 32 else "0.0.0.0/0")]
    with tempfile.TemporaryDirectory() as directory:
        host = Host(Path(directory))
        host.lists.add_all(Draft("block", "address", str(network)).checked() for network in networks)
        found = set(map(ipaddress.ip_network, host.values(address=str(address))))
    assert found == {network for network in networks if address in network}


def test_an_entry_can_be_replaced_removed_and_added_again(host):
    first, second = host.add("block", "asn", "as64500", "one"), host.add("block", "asn", "64500", "two")
    assert [(match.id, match.note) for match in host.matches()] == [(first.id, "two")]
    assert (host.lists.remove([second.id, "no ID"]), host.lists.remove([second.id])) == (1, 0)
    assert host.matches() == host.lists.find(limit=10) == []
    assert all(b"64500" not in entry.value + entry.key.encode() for _, entry in host.journal.since(0, 10))
    host.add("block", "asn", "64500")
    assert host.values() == {"64500"}


def test_an_expired_entry_matches_nothing_though_the_journal_is_unchanged(host, monkeypatch):
    host.add("block", "country", "DE", expires_at=(end := now_ms() + 60_000))
    assert host.values() == {"DE"}
    for module in ("tracio.decisions.lists.matcher", "tracio.stores.journal.store"):
        monkeypatch.setattr(f"{module}.now_ms", lambda: end)
    assert host.matches() == host.lists.find(limit=10) == []


def test_a_table_keeps_its_other_entries_through_removals_and_sweeps():
    kept, ids = EntryTable(), [bytes([number % 2, 0, number]) + b"Z" * 11 for number in range(30)]  # one bucket
    for number, entry_id in enumerate(ids):
        kept.put(entry_id, matcher.Terms(str(number), number))
    kept.remove(ids[20])
    for bucket in range(BUCKETS):
        kept.sweep(bucket, 9)
    assert [terms.note for _, terms in kept.among(ids)] == [str(n) for n in range(10, 30) if n != 20]
    assert kept.groups == {"0000": 9, "0100": 10}


def test_an_entry_behind_a_backlog_counts_at_once(host):
    assert host.matches() == []
    host.lists.add_all(Draft("block", "account", str(number)) for number in range(3 * matcher.ENTRIES_PER_STEP))
    host.add("block", "account", "ann")
    host.matcher.refresh()
    assert [match.value for match in host.matcher.match(SITE, VISIT)] == ["ann"]


def test_a_locked_journal_stops_only_a_matcher_that_lacks_it(host, monkeypatch):
    monkeypatch.setattr(matcher, "MAX_LAG_S", 0)
    host.add("block", "country", "DE")
    host.matcher.step()
    monkeypatch.undo()
    with closing(sqlite3.connect(host.directory / FILE)) as db:
        db.execute("BEGIN EXCLUSIVE")
        host.matcher.step()
        assert len(host.matcher.match(SITE, VISIT)) == 1
        with pytest.raises(JournalUnavailable):
            Matcher(host.directory).match(SITE, VISIT)


def test_a_lost_journal_gives_no_answer_until_redis_has_rebuilt_it(host, new_redis):
    client = new_redis().client
    host.add("block", "country", "DE")
    host.exchange(client)
    assert host.values() == {"DE"}
    (host.directory / FILE).write_bytes(b"damage" * 1000)
    host.matcher.step()
    with pytest.raises(JournalUnavailable):
        host.matches()
    host.exchange(client)
    assert host.values() == {"DE"}


def test_a_host_that_is_still_joining_gives_no_answer(host):
    host.journal.record("set_behind", now_ms())
    with pytest.raises(JournalUnavailable, match="still fetching"):
        host.matches()
    host.journal.record("set_behind", 0)
    assert host.matches() == []
    host.journal.record("set_behind", now_ms())  # as while another host imports
    host.matcher.refresh()
    assert host.matcher.match(SITE, VISIT) == []


def test_a_removed_sites_entries_go_and_redis_does_not_bring_them_back(host, tmp_path, new_redis):
    client, late = new_redis().client, Host(tmp_path / "late")
    host.add("block", "country", "DE")
    SiteLists(host.registry, SITE + 1).add(Draft("block", "country", "DE"))
    host.exchange(client)
    assert host.values() == {"DE"}
    host.log.add([Erasure(SITE, "", now_ms())])
    host.log.mark_purged(host.log.unpurged())
    late.add("block", "account", "ann")
    late.exchange(client)
    host.exchange(client)
    assert (host.values(), host.values(SITE + 1)) == (set(), {"DE"})
    assert [entry.site_id for _, entry in host.journal.since(0, 10) if entry.kind == Kind.LIST] == [SITE + 1]
    assert host.journal.row("count") == (2,)


def test_what_a_later_release_wrote_disturbs_nothing(host):
    entry = host.add("block", "country", "DE")
    for key in ("f" * 28, "0f" + "0" * 26, "02ff" + "0" * 24, "another form"):
        host.journal.put(Kind.LIST, SITE, key, b"\xc1")
    assert [match.id for match in host.matches()] == [entry.id]


def test_full_lists_take_changes_and_have_room_again_after_a_removal(host, monkeypatch):
    monkeypatch.setattr(store, "MAX_ENTRIES", 2)
    first, _ = host.add("block", "country", "DE"), host.add("block", "country", "FR")
    with pytest.raises(NoRoom):
        host.add("block", "country", "IT")
    host.add("block", "country", "FR", "a new note")
    host.lists.remove([first.id])
    assert host.add("block", "country", "IT").value == "IT"


def test_a_new_kind_takes_one_row_of_the_table(host, monkeypatch):
    city = ListKind("town", str.title, lambda subject: subject.event.city_name, ("city",), "[A-Z][a-z]+")
    monkeypatch.setitem(KINDS, "city", city)
    group_of.cache_clear()
    host.lists.add_all(read_drafts("City\nparis\n", Defaults("block"), print))
    assert host.matches() == []
    event = Stored("v" * 20, 1, 1, match="new", joined="new", degraded=False, city_name="Paris")
    (reason,) = rule_on(
        {}, host.matches(**{kind: Subject(event, "::1", None).get(kind) for kind in KINDS}), False, RuleSet()
    ).reasons
    assert (reason.code, "holds this town" in reason.message) == ("blocked_city", True)
    group_of.cache_clear()
