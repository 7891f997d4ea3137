import contextlib
import os
from functools import partial
from pathlib import Path

import pytest

from tests.harness.disks import small_disk
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.harness.traffic import enrol
from tests.stores.journal.hosts import Host, erasures, settle
from tracio import ApiError
from tracio._core.base.errors import Refusal
from tracio.stores.journal.erasures import ErasureLog
from tracio.stores.journal.store import JournalUnavailable
from tracio.upkeep.check_journal import check_journal

EVERYONE = erasures(400)
GONE = EVERYONE[:200]


def overwrite(path, at, data):
    """In place, and with the file's time kept, as a failing disk does it."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace(path, data):
    path.unlink()
    path.write_bytes(data)


HARMS = {
    "missing": lambda path, _: path.unlink(),
    "emptied": lambda path, _: os.truncate(path, 0),
    "halved": lambda path, _: os.truncate(path, path.stat().st_size // 2),
    "zeroed": lambda path, _: path.write_bytes(bytes(path.stat().st_size)),
    "junk": lambda path, _: path.write_bytes(b"damaged" * 1000),
}
INDEX_HARMS = {**HARMS, "stale in place": lambda path, old: path.write_bytes(old), "stale": replace}


def faults(host):
    return [each.text for each in check_journal(host.directory) if each.level == "error"]


@pytest.mark.parametrize("harm", INDEX_HARMS)
def test_a_harmed_index_changes_no_answer_and_is_rebuilt(host, client, harm):
    path = host.directory / "erased.index"
    host.log.add(GONE[:100])
    old = path.read_bytes()
    host.log.add(GONE[100:])
    host.worker.follow()
    INDEX_HARMS[harm](path, old)
    assert [each for each in EVERYONE if host.worker.erased.has(1, each.visitor_id)] == GONE
    assert host.refused(EVERYONE) == GONE
    assert "erased.index" in check_journal(host.directory)[0].text
    host.exchange(client)
    assert len(host.journal.index.verified(host.journal.state())) == len(GONE)
    INDEX_HARMS[harm](path, old)
    host.log.add(EVERYONE[200:201])
    assert host.refused(EVERYONE) == EVERYONE[:201]
    INDEX_HARMS[harm](path, old)
    assert (Host(host.directory).refused(EVERYONE), faults(host)) == (EVERYONE[:201], [])


@pytest.mark.slow
def test_a_flipped_bit_in_any_byte_of_the_index_is_found_and_revives_nobody(host):
    host.log.add(GONE)
    host.worker.follow()
    path, state = host.directory / "erased.index", host.journal.state()
    for at, byte in enumerate(path.read_bytes()):
        overwrite(path, at, bytes([byte ^ 1 << at % 8]))
        assert host.journal.index.verified(state) is None
        if at % 7 == 0:
            assert all(host.worker.erased.has(1, each.visitor_id) for each in GONE)
        overwrite(path, at, bytes([byte]))


def test_a_worker_that_meets_silent_damage_has_it_mended(host, client):
    host.log.add(GONE)
    overwrite(host.directory / "erased.index", 640, bytes(640))
    assert host.refused(EVERYONE) == GONE
    host.worker.follow()
    host.exchange(client)
    assert faults(host) == []


def change_a_key(path, _, find=bytes.index):
    overwrite(path, find(path.read_bytes(), GONE[150].visitor_id.encode()), b"1")


@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.parametrize(
    "harm",
    [*HARMS.values(), change_a_key, partial(change_a_key, find=bytes.rindex)],
    ids=[*HARMS, "one byte", "another"],
)
def test_a_harmed_journal_is_set_aside_and_rebuilt_from_redis(host, client, caplog, harm, is_running):
    host.log.add(GONE)
    host.journal.put(77, 1, "k", b"note")
    host.exchange(client)
    before = host.entries()
    host.worker.follow()
    harm(host.directory / "erased.sqlite", None)
    assert "erased.sqlite cannot be read" in faults(host)[0]
    host = host if is_running else Host(host.directory)
    assert host.refused(EVERYONE) == GONE
    settle([host], client)
    assert (host.entries(), host.refused(EVERYONE), faults(host)) == (before, GONE, [])
    assert (host.directory / "erased.sqlite.damaged").exists() == (harm is not HARMS["missing"])
    assert "rebuilt erased.sqlite from Redis" in caplog.text


def test_without_redis_the_index_keeps_ids_dead_and_the_loss_is_told(host, caplog):
    host.log.add(GONE)
    (host.directory / "erased.sqlite").write_bytes(b"")
    host = Host(host.directory)
    assert "whatever Redis and the other hosts lack is lost" in caplog.text
    assert "not yet rebuilt" in faults(host)[0]
    with pytest.raises(JournalUnavailable, match="not yet been rebuilt"):
        host.log.among(1, ["a"])
    (host.directory / "erased.index").write_bytes(bytes(128))
    assert host.refused(EVERYONE) == Host(host.directory).refused(EVERYONE) == GONE


@pytest.mark.mounts
def test_a_full_disk_refuses_an_erasure_and_never_leaves_the_index_behind(start, tmp_path, client):
    disk = start(small_disk(tmp_path / "disk", 1))
    host, filler = Host(disk), disk / "filler"
    host.log.add(GONE)
    with contextlib.suppress(OSError):
        filler.write_bytes(bytes(1 << 20))
    with pytest.raises(JournalUnavailable, match="has room"):
        host.log.add(EVERYONE)
    host.exchange(client)
    assert Host(disk).log.among(1, [GONE[0].visitor_id, "a"]) == {GONE[0].visitor_id}
    while len(host.entries()) < len(EVERYONE):
        assert host.refused(GONE) == GONE
        os.truncate(filler, filler.stat().st_size - 4096)
        with contextlib.suppress(JournalUnavailable):
            host.log.add(EVERYONE)
    assert host.refused(EVERYONE) == EVERYONE


def test_a_server_keeps_a_visitor_erased_through_damage_to_either_file(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    site = server.add_site()
    kept, gone = enrol(server.url, site, 2)
    event_id, token = kept.visit().event_id, gone._client._token
    server.api(site, f"/v4/visitors/{gone.visitor_id}", "DELETE")
    eventually(lambda: "purged erased data" in server.log)
    assert '"error"' not in server.log
    worker = server.children()["worker 0"]
    for name in ("erased.index", "erased.sqlite"):
        os.truncate(server.data_dir / name, 0)
        redis = server.private_redis()
        redis.delete("none", *redis.keys(f"tp:*:{gone.visitor_id}"))  # its tombstone
        gone._client._token = token
        assert gone.visit().visitor_id != gone.visitor_id
        assert kept.visit().visitor_id == kept.visitor_id
        eventually(lambda: not any(each.level == "error" for each in check_journal(server.data_dir)))
        eventually(lambda: "erased.index\n" in Path(f"/proc/{worker}/maps").read_text())  # not "(deleted)"
    eventually(lambda: "rebuilt erased.sqlite from Redis" in server.log)
    assert eventually(lambda: server.event(site, event_id), tolerate=ApiError)["event_id"] == event_id
    assert (server.children()["worker 0"], "Traceback" in server.log) == (worker, False)


@pytest.mark.slow
def test_the_doctor_fails_on_a_damaged_journal(tmp_path):
    run_tracio("site", "add", "a", "--data-dir", tmp_path)
    ErasureLog(tmp_path).add(GONE)
    assert run_tracio("doctor", "--data-dir", tmp_path).returncode == 0
    for name in ("erased.index", "erased.sqlite"):
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(bytes(len(whole)))
        done = run_tracio("doctor", "--data-dir", tmp_path)
        assert (done.returncode, "error    journal" in done.stdout, name in done.stdout) == (1, True, True)
        (tmp_path / name).write_bytes(whole)


def test_with_neither_file_readable_a_visit_is_refused_and_not_taken_for_erased(tmp_path):
    (host := Host(tmp_path)).log.add(GONE)
    assert host.refused(EVERYONE) == GONE
    for name in ("erased.index", "erased.sqlite"):
        HARMS["zeroed"](tmp_path / name, b"")
    with pytest.raises(Refusal, match="cannot tell"):
        host.refused(EVERYONE[-1:])
