"""`tracio restore --replace`: the backup's data comes back, and what was forbidden since stays forbidden."""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest

from tests.harness import devices
from tests.harness.disks import files_with
from tests.harness.processes import eventually
from tests.harness.releases import release_program
from tests.harness.server import TRACIO, Tracio, run_tracio
from tests.harness.stores import query_embedded
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend
from tracio import ApiError
from tracio.control.settings import Settings
from tracio.control.vault import Vault
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.store import Journal

KEPT, ERASED, FORGOTTEN, UNPAIRED, SPLIT, LATER = range(6)
ALL_HOLDS = "Later erasures, list changes, keys, people and undone pairs still hold."


def use(server, archive):
    """Takes a backup, and then makes each kind of change."""
    with server:
        site, removed = server.add_site("shop"), server.add_site("removed")
        backend = Backend(server, site)
        Backend(server, removed).visit()
        names = {KEPT: "kept", ERASED: "kept", FORGOTTEN: "forgotten", UNPAIRED: "unpaired", SPLIT: "split"}
        visits = {device: backend.pair(device, name) for device, name in names.items()}
        backend.call("/v4/lists", "POST", {"list": "block", "kind": "account", "value": "pardoned"})
        leaked = server.cli("site", "add-key", "shop")
        server.cli("site", "grant", "shop", "leaver@example.com", "analyst")
        backend.event(backend.visit(KEPT))
        with Analyst(server, site.secret_key) as analyst:
            cookies = dict(analyst.cookies)
            server.cli("backup", archive)
            analyst.post("/logout")

        later = backend.visit(LATER)
        backend.call(f"/v4/visitors/{visits[ERASED].visitor_id}", "DELETE")
        backend.call("/v4/accounts", "DELETE", linked_id="forgotten")
        backend.call("/v4/pairs", "DELETE", visitor_id=visits[UNPAIRED].visitor_id, linked_id="unpaired")
        split_id = backend.call(f"/v4/events/{visits[SPLIT].event_id}/split", "POST")["visitor_id"]
        backend.call("/v4/lists", "POST", {"list": "block", "kind": "account", "value": "banned"})
        server.cli("list", "remove", "shop", "block", "account", "pardoned")
        server.cli("site", "revoke-key", "shop", control_of(server).site("shop").api_keys[-1].id)
        server.cli("site", "revoke", "shop", "leaver@example.com")
        server.cli("site", "remove", "removed", "--yes")
        server.cli("keys", "rotate")
        backend.event(later)
    Journal(server.data_dir).mark_done(unpurged(server))  # as the server would have, a little later
    leaked = site._replace(secret_key=re.search(r"sk_\w+", leaked)[0])
    return SimpleNamespace(**locals(), control=control_of(server))


def unpurged(server):
    journal = Journal(server.data_dir)
    return [*journal.pending(Kind.ERASURE, 9), *journal.pending(Kind.ACCOUNT_ERASURE, 9)]


def control_of(server):
    return Vault(Settings(data_dir=str(server.data_dir)), read_only=True).read()


def check(used, server, *, has_pairs=True):
    """On the first requests after a start, before any background work."""
    backend, visits = used.backend, used.visits
    if has_pairs:
        assert backend.decide(backend.visit(UNPAIRED), "unpaired", confirm=False)["account"]["new_device"]
    assert backend.decide(backend.visit(FORGOTTEN), "forgotten", confirm=False)["account"]["new_device"]
    kept = backend.decide(backend.visit(KEPT), "kept")["account"]
    assert (kept["new_device"], kept["devices"]) == (False, 1)
    assert backend.event(visits[KEPT])["identification"]["visitor_id"] == visits[KEPT].visitor_id
    assert server.client(used.site).identify(devices.laptop(ERASED)).visitor_id != visits[ERASED].visitor_id
    for device in (ERASED, FORGOTTEN):
        assert backend.refusal(f"/v4/events/{visits[device].event_id}").status == 404
    assert backend.visit(SPLIT).visitor_id == used.split_id
    assert [entry["value"] for entry in backend.call("/v4/lists")["entries"]] == ["banned"]
    assert httpx.get(f"{server.admin_url}/health", cookies=used.cookies).status_code == 303
    with pytest.raises(ApiError):
        server.api(used.leaked, "/v4/events")
    control = control_of(server)
    assert (control.sites, control.keys) == (used.control.sites, used.control.keys)


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    return use(Tracio(folder / "data", workers=1), folder / "backup.tar.gz")


@pytest.fixture
def server(used, tmp_path):
    """Stopped, on a copy of the used directory."""
    server = Tracio(tmp_path / "data", workers=1)
    subprocess.run(["cp", "--archive", used.server.data_dir, server.data_dir], check=True)
    server.port, server.url = used.server.port, used.server.url  # where the browsers go
    used.backend.server = server
    return server


def damage(server, *patterns):
    for pattern in patterns:
        paths = [path for path in server.data_dir.glob(pattern) if path.is_file()]
        assert paths
        for path in paths:
            path.write_bytes(b"damaged" * 20)


def test_later_changes_hold_and_erased_data_is_purged_again(used, server):
    assert server.cli("restore", used.archive, "--replace").splitlines()[1:] == [ALL_HOLDS]
    assert not list(server.data_dir.glob(".*"))
    with server:
        check(used, server)
        assert not used.backend.found(visitor_id=used.later.visitor_id)
        eventually(lambda: not used.backend.decide(used.backend.visit(SPLIT), "split")["account"]["new_device"])
        assert used.backend.decide(used.backend.visit(SPLIT), "split")["account"]["devices"] == 1
        eventually(lambda: not unpurged(server), 120)
        assert "stop it first" in run_tracio("restore", used.archive, "--replace", "--data-dir", server.data_dir).stderr
    erased = f"visitor_id = '{used.visits[ERASED].visitor_id}' OR site != {used.control.site('shop').id}"
    left = f"SELECT count() FROM tracio.event_links WHERE {erased} OR linked_id = 'forgotten'"
    assert query_embedded(server.data_dir, f"SELECT countIf({erased}), ({left}) FROM tracio.events") == (0, 0)
    assert not files_with(server.data_dir / "redis", "forgotten")
    assert '"error"' not in server.log


def test_redis_makes_up_for_damaged_files_and_one_damaged_table_hides_no_other(used, server):
    damage(server, "control*", "secret", "erased.*", "clickhouse/metadata/tracio/events.sql")
    said = server.cli("restore", used.archive, "--replace")
    assert said.count("made while Redis was stopped") == 2 and "undone pairs" not in said
    with server:
        check(used, server)


@pytest.mark.extended
def test_the_files_make_up_for_damaged_stores_and_waiting_events_are_kept(used, server):
    damage(server, "clickhouse/metadata/tracio/*.sql")
    with server:
        waiting = used.backend.visit(LATER)
    damage(server, "control", "redis/appendonlydir/*.aof")
    said = server.cli("restore", used.archive, "--replace")
    assert [line.split(",")[0] for line in said.splitlines() if "  - " in line] == ["  - undone pairs"]
    with server:
        check(used, server, has_pairs=False)
        assert used.backend.event(waiting)["event_id"] == waiting.event_id


@pytest.mark.extended
@pytest.mark.parametrize("fault", ["made anew", "data.bin", "checksums.txt"])
def test_a_store_that_opens_but_lacks_rows_is_not_taken_for_whole(used, server, fault):
    if fault == "made anew":
        shutil.rmtree(server.data_dir / "clickhouse")
        with server:
            used.backend.event(used.backend.visit(LATER))
    else:
        damage(server, f"clickhouse/store/*/*/*/{fault}")
    assert "  - undone pairs" in server.cli("restore", used.archive, "--replace")


@pytest.mark.extended
def test_what_is_lost_is_named_and_the_readable_rest_holds(used, server):
    with closing(sqlite3.connect(server.data_dir / "erased.sqlite")) as journal, journal:
        journal.execute("UPDATE entries SET at = 1 WHERE key = ?", [used.visits[ERASED].visitor_id])
    damage(server, "control*")
    shutil.rmtree(server.data_dir / "redis")
    said = server.cli("restore", used.archive, "--replace")
    assert "  - revoked or rotated keys" in said and "  - erasures" in said and ALL_HOLDS not in said
    assert (server.data_dir / "erased.sqlite.damaged").exists()
    assert [site.name for site in control_of(server).sites if site.name != "tracio-demo"] == ["shop"]
    assert "banned" in server.cli("list", "show", "shop")
    with server:
        assert server.client(used.site).identify(devices.laptop(ERASED)).visitor_id != used.visits[ERASED].visitor_id


@pytest.mark.extended
@pytest.mark.parametrize("renames", [0, 1, 4])
def test_a_killed_restore_has_changed_nothing_or_is_finished(used, server, renames):
    """The first rename commits it, and the others move its files."""
    script = f"""
import os, sys, tracio.cli
left = [{renames}]
def hook(event, arguments):
    if event == "os.rename" and ".restored" in str(arguments):
        left.append(left[-1] - 1)
        if left[-1] < 0: os.kill(os.getpid(), 9)
sys.addaudithook(hook)
tracio.cli.main()
"""
    command = [sys.executable, "-c", script, "restore", used.archive, "--replace", "--data-dir", server.data_dir]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    server.cli("site", "add", "next")
    assert not list(server.data_dir.glob(".restore*"))
    later = f"SELECT count() FROM tracio.events WHERE visitor_id = '{used.later.visitor_id}'"
    assert query_embedded(server.data_dir, later) == (0 if renames else 1,)
    assert "banned" in server.cli("list", "show", "shop")


def test_another_deployment_or_folder_is_refused(used, tmp_path):
    run_tracio("site", "add", "other", "--data-dir", tmp_path / "other")
    before = (tmp_path / "other" / "control").read_bytes()
    for directory, complaint in ((tmp_path / "other", "another deployment"), (tmp_path, "no tracio data directory")):
        done = run_tracio("restore", used.archive, "--replace", "--data-dir", directory)
        assert done.returncode == 1 and complaint in done.stderr
    assert (tmp_path / "other" / "control").read_bytes() == before


def test_a_restore_into_an_empty_directory_says_what_is_missing_and_since_when(used, tmp_path):
    said = run_tracio("restore", used.archive, "--data-dir", tmp_path).stdout
    since = datetime.fromisoformat(re.search(r"backup of (.*) UTC", said)[1]).replace(tzinfo=UTC).timestamp()
    assert used.visits[SPLIT].first_seen_at // 1000 <= since <= used.later.first_seen_at / 1000
    assert all(words in said for words in ("erasures", "revoked or rotated keys", "undone pairs", "--replace"))


@pytest.mark.extended
@pytest.mark.parametrize("store", ["redis", "clickhouse"])
def test_with_a_server_for_one_store(tmp_path, request, new_redis, store):
    url = f"a={new_redis().url}" if store == "redis" else request.getfixturevalue(store).url("restored")
    server = Tracio(tmp_path / "data", f"--{store}", url, workers=1)
    used = use(server, tmp_path / "backup.tar.gz")
    damage(server, "erased.*")
    assert "left as they are" in server.cli("restore", used.archive, "--replace", f"--{store}", url)
    with server:
        check(used, server)


@pytest.mark.extended
@pytest.mark.parametrize(("version", "is_upgraded"), [("0.1.0", False), ("0.2.0", True)])
def test_with_the_backup_of_an_earlier_release(tmp_path, version, is_upgraded):
    with Tracio(tmp_path / "data", workers=1, program=release_program(version)) as server:
        backend = Backend(server, server.add_site("shop"))
        kept, erased = backend.visit(KEPT), backend.visit(ERASED)
        backend.event(erased)
        server.cli("backup", tmp_path / "backup.tar.gz")
        if is_upgraded:
            server.program = TRACIO
            server.restart()
        backend.call(f"/v4/visitors/{erased.visitor_id}", "DELETE")
        server.cli("site", "rotate-key", "shop", "--overlap-hours=0")
    server.program = TRACIO
    assert ALL_HOLDS in server.cli("restore", tmp_path / "backup.tar.gz", "--replace")
    with server:
        assert backend.refusal("/v4/events").status in (401, 403)
        assert backend.visit(ERASED).visitor_id != erased.visitor_id
        assert server.client(backend.site).identify(devices.laptop(KEPT)).visitor_id == kept.visitor_id
        eventually(lambda: not unpurged(server), 120)
    ids = f"SELECT countIf(visitor_id = '{erased.visitor_id}'), countIf(visitor_id = '{kept.visitor_id}')"
    assert query_embedded(server.data_dir, f"{ids} FROM tracio.events") == (0, 2)
