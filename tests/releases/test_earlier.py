"""What each release stored opens in this one. If these fail, write a migration: never record a release again."""

import base64
import json
import re
from pathlib import Path

import pytest
from fingerprint_server_sdk import DecryptionKey, unseal_event_response

from tests.decisions.deciding import codes, outcome
from tests.harness.server import Site, Tracio
from tests.harness.wire import post
from tracio import __version__
from tracio.events.retention import CONFIRMATION_FILE

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


def restricted(value, shape):
    """`value` without the fields that `shape` lacks, since a later release may add some."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {name: restricted(value.get(name), part) for name, part in shape.items()}
    return value


def test_this_release_is_recorded():
    """A version that is still in development has no data set yet."""
    assert (__version__ in [release.name for release in RELEASES]) == (".dev" not in __version__)


@pytest.mark.extended
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_backup_settings_keys_tokens_profiles_erasures_spool_and_events_work(start, tmp_path, release):
    expected = json.loads((release / "expected.json").read_text())
    server, site = Tracio(tmp_path / "data", "--config", release / "tracio.toml", workers=1), Site(**expected["site"])
    server.cli("restore", release / "backup.tar.gz")
    (server.data_dir / CONFIRMATION_FILE).touch()  # the backup may be months old
    start(server)

    def visit(visitor, body):
        return post(server, site, base64.b64decode(visitor[body]), visitor["headers"])

    for event, visitor in zip(expected["events"], expected["visitors"], strict=True):
        assert restricted(server.event(site, event["event_id"]), event) == event
        known = visit(visitor, "token").json
        assert (known["visitor_id"], known["match"]) == (visitor["id"], "token")
        assert known["last_seen_at"] == event["timestamp"]
        assert server.event(site, known["event_id"])["tracio"]["changed"] == []
        found = visit(visitor, "bare")
        assert (found.json["visitor_id"], found.json["match"]) == (visitor["id"], "hardware")
        assert "Domain=example.com" in found.headers["Set-Cookie"]
    assert visit(expected["erased"], "token").json["match"] == "new"
    spooled = expected["spooled"]
    assert server.event(site, spooled["event_id"])["identification"]["visitor_id"] == spooled["visitor_id"]
    linked = server.api(site, "/v4/events?linked_id=bob&start=1")["events"]
    assert [event["event_id"] for event in linked] == [expected["events"][0]["event_id"]]
    if "decided" in expected:
        check_decisions(server, expected["decided"])
    assert not re.search('"level": "(?!info)', server.log)


def check_decisions(server, expected):
    site = Site(**expected["site"])
    (recorded,), (entry,) = expected["decisions"], server.api(site, "/v4/lists")["entries"]
    assert [restricted(each, recorded) for each in server.api(site, "/v4/decisions")["decisions"]] == [recorded]
    assert restricted(entry, expected["entry"]) == expected["entry"]
    assert expected["webhook_id"] in server.cli("webhook", "list", site.name)
    if "devices" in expected:
        ((device,), (now,)) = expected["devices"], server.api(site, "/v4/devices?linked_id=cy")["devices"]
        assert restricted(now, device) == device and device["trusted"]
    reasons = {"dee": "one-trial", "eve": "blocked_account"}
    for body, (account, reason) in zip(expected["tokens"], reasons.items(), strict=True):
        result = post(server, site, base64.b64decode(body), expected["headers"]).json
        key = DecryptionKey(base64.b64decode(expected["seal_key"]), "aes-256-gcm")
        assert unseal_event_response(base64.b64decode(result["sealed_result"]), [key]).event_id == result["event_id"]
        question = {"linked_id": account, "action": "signup", **expected.get("given", {})}
        answer = server.api(site, f"/v4/events/{result['event_id']}/decision", "POST", question)
        assert outcome(answer) == ("block", reason)
        assert codes(answer, "shadow") == ["remembered"] * ("given" in expected and account == "dee")
