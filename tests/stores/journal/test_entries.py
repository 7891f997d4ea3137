import itertools
import sqlite3
from array import array
from contextlib import closing
from functools import reduce

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.stores.journal.hosts import Host, erasures
from tracio._core.base.digest import fast_hash
from tracio.base.clock import DAY_MS, now_ms
from tracio.migrations import m0003_journal
from tracio.stores.journal.entries import MAX_VALUE_BYTES, NEVER, Entry, decode, encode
from tracio.stores.journal.erasures import MAX_UNPURGED, Erasure

LATER_KIND = 77
_small = st.integers(0, 2)
VERSIONS = st.builds(Entry, st.just(2), st.just(1), st.just("k"), st.binary(max_size=1), _small, _small, _small)


@given(st.lists(VERSIONS, min_size=2, max_size=4))
def test_versions_settle_alike_in_any_order(versions):
    (settled,) = {reduce(Entry.joined, order) for order in itertools.permutations(versions)}
    assert settled.at == max(each.at for each in versions)


def test_a_change_wins_over_a_version_from_a_fast_clock_and_outlasts_it(host):
    ahead = Entry(LATER_KIND, 1, "k", b"old", now_ms() + DAY_MS, NEVER, NEVER)
    host.journal.merge([ahead])
    host.journal.put(LATER_KIND, 1, "k", b"new")
    assert host.journal.get(LATER_KIND, 1, ["k"])["k"].value == b"new"
    host.journal.delete(LATER_KIND, 1, "k")
    assert host.journal.forget(now_ms() + 1000 * DAY_MS, 10) == 0
    host.journal.merge([ahead])
    assert host.journal.get(LATER_KIND, 1, ["k"]) == {}


def test_an_entry_that_others_would_refuse_is_not_stored(host):
    with pytest.raises(ValueError, match="length"):
        host.journal.put(LATER_KIND, 1, "k", bytes(MAX_VALUE_BYTES + 1))
    assert host.entries() == []


def test_ended_erasures_leave_the_journal_and_the_index(host):
    old, new = erasures(300, age_ms=399 * DAY_MS), erasures(20, 300)
    host.log.add(old + new)
    assert host.journal.forget(now_ms() + 4 * DAY_MS, 1000) == 300
    host.log.add(old)
    assert (host.refused(old + new), host.log.unpurged()) == (new, new)
    assert host.journal.index.verified(host.journal.state())


def test_a_backlog_of_purges_is_offered_newest_first(host):
    old, new = erasures(5, age_ms=DAY_MS), erasures(MAX_UNPURGED, 5)
    host.log.add(new + old)
    assert host.log.unpurged() == new
    host.log.mark_purged(new)
    assert host.log.unpurged() == old


def test_the_index_grows_under_a_worker(host):
    everyone = erasures(3000)
    for end in range(100, 3000, 100):
        host.log.add(everyone[end - 100 : end])
        assert host.refused(everyone) == everyone[:end]
    assert not host.worker.erased.has(2, everyone[0].visitor_id)


def test_the_first_format_opens_whole(tmp_path):
    purged, waiting, removal = *erasures(2), Erasure(2, "", now_ms() + 1)
    with closing(sqlite3.connect(tmp_path / "erased.sqlite")) as db, db:
        db.execute("CREATE TABLE erased (site_id, visitor_id, erased_at, is_purged)")
        db.executemany("INSERT INTO erased VALUES (?, ?, ?, ?)", [(*purged, 1), (*waiting, 0), (*removal, 0)])
        db.execute("PRAGMA user_version = 1")
    m0003_journal.migrate(tmp_path)
    host = Host(tmp_path)
    assert (host.refused([purged, waiting]), host.log.unpurged()) == ([purged, waiting], [waiting, removal])


def test_the_first_formats_index_stands_in_for_its_lost_file(tmp_path):
    gone = erasures(50)
    hashes = sorted(fast_hash(each.visitor_id.encode(), each.site_id) for each in gone[:40])
    (tmp_path / "erased.index").write_bytes(array("Q", hashes).tobytes())
    m0003_journal.migrate(tmp_path)
    assert Host(tmp_path).refused(gone) == gone[:40]


def test_a_worker_that_maps_a_replaced_index_knows_a_new_erasure_at_once(host):
    host.worker.follow()
    host.log.add(gone := erasures(3000))
    assert host.worker.erased.has(1, gone[-1].visitor_id)


@given(st.integers(0, 40), st.binary(max_size=6))
def test_a_mangled_page_gives_storable_entries_or_none(at, junk):
    page = encode([Entry(2, 1, "key", b"value", 10**12, NEVER, NEVER)])
    try:
        entries = decode(page[:at] + junk + page[at + len(junk) :])
    except (ValueError, msgspec.DecodeError):
        return
    for entry in entries:
        assert list(map(type, entry)) == [int, int, str, bytes, int, int, int]
        assert all(0 <= number <= NEVER for number in entry[:2] + entry[4:])
