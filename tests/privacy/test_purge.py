"""Many erasures at once, erasures that fail, and the places where an erased account's name can hide."""

import json
from urllib.parse import quote

import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.privacy.test_visitors import copy_event, stored
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import HOSTILE, Backend
from tracio import ApiError
from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio.base.clock import DAY_MS, now_ms
from tracio.events.ingest.batch import Batch, decode, encode
from tracio.events.ingest.scrub import Scrubber
from tracio.events.ingest.spool import Spool
from tracio.events.query import accounts as finding
from tracio.events.query import erased
from tracio.events.query.filters import Filters
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.privacy import backlog
from tracio.processes.admin.dashboard.forms import packed
from tracio.stores.clickhouse.schema.spooled import AUDIT_ROWS, DECISION_ROWS
from tracio.stores.clickhouse.schema.tables import Holds, tables_of
from tracio.stores.clickhouse.server import ServerDatabase
from tracio.stores.journal.accounts import AccountErasure, ErasedAccounts, alias_of, hashed, spellings_of, without
from tracio.stores.journal.erasures import OVERDUE_MS, Erasure, ErasureLog

ERASED_AT = now_ms()
TEXTS = [(name, "String") for name in ("ip_address", "linked_id", "tags", "url")]
EVENT_ROWS = RowFormat([*ROW_FORMAT.columns[:4], ("related", "Array(String)"), *TEXTS])


def event(site_id, number, time_ms, linked_id="", tags="", url=""):
    return EVENT_ROWS.pack(site_id, f"{number % 5000:020}", time_ms, number, ["a:b"], "::1", linked_id, tags, url)


def decision(site_id, number, time_ms, account):
    told = {"decision": "allow", "reasons": [], "shadow": [], "first_use": True, "confirmed": True, "decided_at": 1}
    summary, inputs = json.dumps(told | {"linked_id": account}), json.dumps({"account": {"id": account}})
    key = site_id, f"{number % 5000:020}", time_ms, number
    about = time_ms * 1000, 1, 1, 1, 1, 0, "", account, "", "::1", [], [], [], summary, inputs
    return DECISION_ROWS.pack(*key, *about, 0, 0, 0, 0, b"", 0)


def erasure(name):
    return AccountErasure(1, 1, b"digest..", ERASED_AT, exact=hashed(name.encode()), spellings=spellings_of(name))


@pytest.fixture(scope="module")
def database(clickhouse):
    return clickhouse.new_database()


@pytest.fixture(scope="module")
def on_clickhouse(clickhouse, database, tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("purge") / "data", "--clickhouse", clickhouse.url(database), workers=1) as it:
        yield it


def await_purge(server):
    eventually(lambda: not server.metrics()["tracio_erasures_pending"], 120)


@pytest.mark.extended
@pytest.mark.parametrize("host", ["server", "on_clickhouse"])
def test_two_thousand_accounts_go_in_one_action(request, start, host):
    backend = Backend(server := request.getfixturevalue(host))
    analyst, spool, first_ms = (
        start(Analyst(server, backend.site.secret_key)),
        Spool(server.data_dir),
        now_ms() - DAY_MS,
    )
    rows = [(backend.site_id, number, first_ms + number, f"user-{number % 2001}") for number in range(20_010)]
    spool.add(Batch.of([event(*row) for row in rows], EVENT_ROWS))
    spool.add(Batch.of([decision(*row) for row in rows], DECISION_ROWS))

    def left():
        events, decisions = (backend.call(f"/v4/{what}", limit=100)[what] for what in ("events", "decisions"))
        return [each["linked_id"] for each in events + decisions]

    form = {"action": "erase", "account": [packed(f"user-{number}") for number in range(2000)]}
    assert "20,000 events, 20,000 decisions" in analyst.submit("/actions", **form).raise_for_status().text
    assert "5,000 visitors" in analyst.submit("/actions", **form | {"action": "erase_with_devices"}).text
    analyst.submit("/actions", **form, confirmed="yes").raise_for_status()
    assert eventually(left, 120, ApiError) == ["user-2000"] * 20  # beside the purge, a slow machine can time out
    await_purge(server)
    assert left() == ["user-2000"] * 20
    assert "cannot purge" not in server.log


@pytest.mark.parametrize(("journaled", "listed"), [(100, 100), (100, 2), (2, 100)])
def test_reads_hide_every_event_of_an_account_however_few_are_listed(
    clickhouse, on_clickhouse, tmp_path, monkeypatch, journaled, listed
):
    monkeypatch.setattr(finding, "MAX_JOURNALED_EVENTS", journaled)
    monkeypatch.setattr(erased, "MAX_LISTED_EVENTS", listed)
    store, log, now = ServerDatabase(clickhouse.url(clickhouse.new_database())), ErasureLog(tmp_path), now_ms()
    site = Backend(on_clickhouse).registry.vault.current().sites[-1]
    names = ["ann"] * 5 + ["bob", "", "ann", "cy"]
    store.insert(EVENT_ROWS, b"".join(event(site.id, n, now - 9 + n, name) for n, name in enumerate(names)), "token")
    for name, until_ms in (("ann", now - 3), ("cy", now)):
        found = finding.find_accounts(SiteEvents(store, log, site), {name: name.encode()}, until_ms, 10, (), True)
        log.add_accounts(each.erasure for each in found)
    assert [key.suffix for key in find_events(SiteEvents(store, log, site), Filters(), 100)] == [7, 6, 5]


@pytest.mark.parametrize(
    "name",
    ["Zoë+1@example.com", *(pytest.param(each, marks=pytest.mark.extended) for each in ("ann+1@example.com", HOSTILE))],
    ids=["text", "e-mail", "hostile"],
)
def test_a_name_leaves_notes_tags_and_urls_and_does_not_come_back(clickhouse, database, on_clickhouse, start, name):
    backend = Backend(on_clickhouse)
    analyst = start(Analyst(on_clickhouse, backend.site.secret_key))
    backend.pair(1, name)
    shared = backend.visit(
        1, tags={"user": name, "plan": "pro"}, url=f"https://shop.example/u/{quote(name, safe='')}/a"
    )
    backend.decide(shared, name, confirm=False)
    backend.patch(patched := backend.pair(1, "bob"), tags={"invited_by": name})
    elsewhere = backend.visit(2, tags={"invited_by": "ann+1@example.com"})
    analyst.submit("/reviews", event_id=shared.event_id, verdict="fraud", note=f"Really\n{name}, I think")
    entry = {"list": "block", "kind": "address", "value": "192.0.2.1", "note": f"used by {name.title()[:1]}{name[1:]}"}
    backend.call("/v4/lists", "POST", entry)
    for about in (
        {"linked_id": name},
        {"event_id": backend.call("/v4/decisions", "POST", {"linked_id": name})["decision_id"]},
    ):
        backend.call("/v4/labels", "POST", {"label": "fraud", "note": "disputed", **about})
    analyst.submit("/actions", action="erase", account=packed(name), note=f"{name} asked.", confirmed="yes")
    backend.call("/v4/export", linked_id=name)

    def notes():
        shown = backend.call("/v4/events", visitor_id=shared.visitor_id)["events"][1]["tracio"]
        assert "decision" not in shown
        return [
            shown["review"]["note"],
            *(row["note"] for row in analyst.rows("/audit-log") if "[" in row["note"]),
        ]

    expected = ["Really\n[erased], I think", "[erased] asked.", "used by [erased]", "Really\n[erased], I think"]
    assert notes() == expected
    await_purge(on_clickhouse)
    assert notes() == expected
    assert backend.event(shared)["tags"] == {"user": "[erased]", "plan": "pro"}
    assert backend.event(patched)["tags"] == {"invited_by": "[erased]"}
    assert ("erased" in backend.event(elsewhere)["tags"]["invited_by"]) == (name == "ann+1@example.com")
    for table in tables_of(Holds.EVENTS, Holds.AUDIT_ENTRIES):
        text = str(clickhouse.query(f"SELECT * FROM {database}.{table} WHERE site = {backend.site_id}"))
        assert not any(each in text for each in (name[:8], quote(name, safe="")[:8], "disputed")), table
    assert name[:8] not in str(clickhouse.query("SELECT command FROM system.mutations"))


def test_a_short_name_is_not_cut_from_what_strangers_sent(on_clickhouse):
    backend = Backend(on_clickhouse)
    backend.pair(1, "42")
    own_device, stranger = (backend.visit(device, tags={"item": 42}) for device in (1, 2))
    backend.call("/v4/accounts", "DELETE", linked_id="42")
    await_purge(on_clickhouse)
    assert [backend.event(each).get("tags", {}) for each in (own_device, stranger)] == [{}, {"item": 42}]


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("ann", "planned for Anna", "planned for Anna"),
        ("ann", "ANN, and ann.", "[erased]."),
        ("ann", "q=to%20ann&x", "q=to%20[erased]&x"),
        ("+49 151", "tel+49 151", "tel[erased]"),
        ("+49 151", "/%2B49+151/", "/[erased]/"),
        ("李", "是李吗", "是[erased]吗"),
    ],
)
def test_a_name_is_found_as_whole_words_in_what_came_before_its_erasure(name, text, left):
    accounts = ErasedAccounts([erasure(name)])
    assert without(text.encode(), accounts.cut_from_text(text.encode(), ERASED_AT)).decode() == left
    assert accounts.cut_from_text(text.encode(), ERASED_AT + 1) is None


@pytest.mark.parametrize("name", ["n", "note", "fraud", '"'])
def test_a_verdict_stays_whole_whatever_the_name(name):
    text = json.dumps({"verdict": "fraud", "note": f"a\n {name} b", "at": 1}, separators=(",", ":")).encode()
    review = json.loads(without(text, ErasedAccounts([erasure(name)]).cut_from_review(text, 1)))
    assert (review["verdict"], review["at"], name in review["note"].split()) == ("fraud", 1, False)


def test_a_name_leaves_the_spool_and_the_files_that_were_set_aside(tmp_path):
    ErasureLog(tmp_path).add_accounts([erasure("ann@example.com")])
    name, spool, alias = "ann@example.com", Spool(tmp_path), alias_of(b"digest..")
    others = [event(2, 2, ERASED_AT, name), event(1, 3, ERASED_AT + 1, name), event(1, 4, ERASED_AT, name.upper())]
    tagged = event(1, 1, ERASED_AT, "bob", f'{{"by":"{name}"}}', f"/{quote(name)}")
    batches = [
        Batch.of([event(1, 0, ERASED_AT, name), tagged], EVENT_ROWS),
        Batch.of([decision(1, 0, ERASED_AT, name)], DECISION_ROWS),
        Batch.of(
            [AUDIT_ROWS.pack(1, bytes(20), ERASED_AT, 0, "me", "ban", "account", name, 0, f"{name}!")], AUDIT_ROWS
        ),
    ]
    for number, batch in enumerate(batches):
        spool.add(batch)
        spool.set_aside(f"{number}.batch", encode(batch))
    spool.set_aside("damaged.batch", encode(Batch.of([event(1, 0, ERASED_AT, name, "x" * 97)], EVENT_ROWS))[20:])
    spool.set_aside("kept.batch", b"damaged too")
    spool.add(Batch.of(others, EVENT_ROWS))

    Scrubber(spool).scrub(names := list(spool.scan()), ())
    untagged = event(1, 1, ERASED_AT, "bob", '{"by":"[erased]"}', "/[erased]")
    assert spool.read(names[0]).split() == [event(1, 0, ERASED_AT, alias), untagged]
    assert spool.read(names[-1]).split() == others
    assert decode((spool.rejected / "0.batch").read_bytes()).split() == [untagged]
    holding = [path.name for path in [*spool.path.iterdir(), *spool.rejected.iterdir()] if b"ann" in path.read_bytes()]
    assert (holding, (spool.rejected / "kept.batch").exists()) == (names[-1:], True)


@pytest.mark.parametrize("failing", [set(), {0}, {1234}, {3, 700, 1999}])
def test_a_backlog_finishes_all_but_the_erasures_that_fail(monkeypatch, failing):
    monkeypatch.setattr(backlog, "RETRY_S", 0)
    monkeypatch.setattr(backlog, "RETRY_PER_WORK", 0)
    work = backlog.Backlog(lambda batch: [] if failing.intersection(batch) else batch)
    for _ in range(200):
        work.work(range(2000))
    work.work(range(2001))
    assert work.done == set(range(2001)) - failing


@pytest.mark.extended
def test_an_erasure_that_fails_delays_no_other_and_is_reported(clickhouse, database, on_clickhouse, start):
    backend, log = Backend(server := on_clickhouse), ErasureLog(on_clickhouse.data_dir)
    stuck, visitor, account, expiring = (backend.pair(device, f"user-{device}") for device in range(4))
    removed = Backend(server)
    removed.event(removed.visit())
    backend.event(expiring), backend.found()
    copy_event(clickhouse, database, backend, expiring, 10 * DAY_MS)
    old = f"{backend.site_id}, arrayJoin(['{stuck.visitor_id}', 'other']), {now_ms() - 30 * DAY_MS}"
    clickhouse.query(
        f"INSERT INTO {database}.event_updates (site, visitor_id, timestamp) SELECT {old}",
        f"ALTER TABLE {database}.event_updates ADD COLUMN bad UInt8 DEFAULT throwIf(visitor_id = 'other', 'stuck')",
    )  # so the part that holds this visitor cannot be written again
    log.add([Erasure(backend.site_id, stuck.visitor_id, now_ms() - OVERDUE_MS)])
    backend.call(f"/v4/visitors/{visitor.visitor_id}", "DELETE")
    backend.call("/v4/accounts", "DELETE", linked_id="user-2")
    server.cli("site", "remove", removed.site.name, "--yes")
    eventually(lambda: log.waiting() == (1, 1), 120)
    gone = f"visitor_id IN ('{visitor.visitor_id}', '{account.visitor_id}') OR site = {removed.site_id}"
    assert stored(clickhouse, database, gone) == [0, 0, 0, 0]

    trouble = "1 of the 1 erasures under way are overdue"
    assert server.metrics()["tracio_erasures_overdue"] == 1
    assert trouble in start(Analyst(server, backend.site.secret_key)).text("/health")
    doctor = run_tracio("doctor", "--data-dir", server.data_dir, "--clickhouse", clickhouse.url(database))
    assert (doctor.returncode, trouble in doctor.stdout, "stuck" in server.log) == (1, True, True)
    server.cli("site", "set", backend.site.name, "--retention-days", 5)
    eventually(lambda: stored(clickhouse, database, f"visitor_id = '{expiring.visitor_id}'")[0] == 1, 60)
