"""Records what this release stores, for every later one to open: `python -m tests.releases.record`, once per release.

Tokens and erasures lapse after 400 days, so theirs are dated ahead. Profiles and events are kept for the longest
time allowed, ten years. The visitors are simulated, and the keys have never guarded anything.
"""

import base64
import json
import shutil
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.decisions.deciding import ONE_TRIAL
from tests.harness import devices
from tests.harness.processes import eventually, free_port
from tests.harness.server import Tracio
from tracio import __version__
from tracio.base.clock import DAY_MS, now_ms
from tracio.control.settings import Settings
from tracio.control.vault import Vault
from tracio.stores.journal.erasures import Erasure, ErasureLog

KEPT_DAYS = 3650
GIVEN = {"email": "c.y@gmail.com", "facts": {"card": "fp_1"}}
REMEMBERED = f"""
[[counter]]
id = "uses"
by = "facts.card"
window = "{KEPT_DAYS}d"

[[rule]]
id = "remembered"
when = "counters.uses > 1 && email.accounts == 2 && visitor.fraud_accounts == 1"
then = "review"
shadow = true
"""
_ISSUED = slice(41, 47)  # of a token's fields


def date_ahead(client, token_key):
    token = client._token.value
    prefix, nonce = token[:5], token[5:17]
    fields = bytearray(AESGCM(token_key).decrypt(nonce, token[17:], prefix))
    fields[_ISSUED] = (now_ms() + KEPT_DAYS * DAY_MS).to_bytes(6, "little")
    client._token = client._token._replace(value=token[:17] + AESGCM(token_key).encrypt(nonce, bytes(fields), prefix))


def record_decisions(server, token_key):
    """On a site of their own: rules, a list entry, a seal key, a webhook, and a labelled account's decision."""
    site, signals, headers = server.add_site("trials"), devices.in_full(devices.laptop(5)), devices.behind(5)
    (rules := server.data_dir.with_name("rules.toml")).write_text(ONE_TRIAL + REMEMBERED)
    server.cli("site", "set", "trials", "--retention-days", KEPT_DAYS, "--pair-days", KEPT_DAYS)
    server.cli("rules", "set", "trials", rules)
    seal_key = json.loads(server.cli("site", "seal-key", "trials", "--json"))["key"]
    webhook = json.loads(server.cli("webhook", "add", "trials", "http://127.0.0.1:9/", "--when", "false", "--json"))
    entry = server.api(site, "/v4/lists", "POST", {"list": "block", "kind": "account", "value": "eve", "note": "é"})
    client = server.client(site)
    event_id = client.identify(signals, headers=headers).event_id
    server.api(site, f"/v4/events/{event_id}/decision", "POST", {"linked_id": "cy", "action": "signup", **GIVEN})
    server.api(site, "/v4/labels", "POST", {"linked_id": "cy", "label": "fraud"})
    date_ahead(client, token_key)
    return {
        "site": site._asdict(),
        "headers": headers,
        "tokens": [base64.b64encode(client.seal(signals)).decode() for _ in range(2)],
        "seal_key": seal_key,
        "webhook_id": webhook["id"],
        "entry": entry,
        "given": GIVEN,
        "devices": server.api(site, "/v4/devices?linked_id=cy")["devices"],
        "decisions": eventually(lambda: server.api(site, "/v4/decisions")["decisions"]),
    }


def record(data_dir, target):
    (target / "tracio.toml").write_text(f"format = 1\nidle_days = {KEPT_DAYS}\nrate_limit = 600\n")
    with Tracio(data_dir, "--config", target / "tracio.toml", workers=1) as server:
        site = server.add_site("shop", ["*.example.com"])
        server.cli("site", "set", "shop", "--retention-days", KEPT_DAYS, "--cookie-domain", "example.com")
        control = Vault(Settings(data_dir=str(data_dir))).current()
        visitors, events = [], []
        for number, device in enumerate([devices.laptop(1), devices.android(2), devices.laptop(3)]):
            signals, headers, client = devices.in_full(device), devices.behind(number), server.client(site)
            for _ in range(2):
                result = client.identify(signals, "añn", {"plan": number}, headers, url="https://www.example.com/")
            date_ahead(client, control.keys[-1].token_key)
            bodies = [client.seal(signals), server.client(site).seal(signals)]
            with_token, without = (base64.b64encode(body).decode() for body in bodies)
            visitors.append({"id": result.visitor_id, "headers": headers, "token": with_token, "bare": without})
            events.append(result.event_id)
        server.api(site, f"/v4/events/{events[0]}", "PATCH", {"suspect": True, "linked_id": "bob"})
        erased = visitors.pop()
        ErasureLog(data_dir).add([Erasure(control.site("shop").id, erased["id"], now_ms() + KEPT_DAYS * DAY_MS)])
        eventually(lambda: not ErasureLog(data_dir).unpurged())
        stored = [server.event(site, event_id) for event_id in events[:2]]
        decided = record_decisions(server, control.keys[-1].token_key)
        server.cli("keys", "rotate")

    server.flags += ["--clickhouse", f"clickhouse://127.0.0.1:{free_port()}"]  # so that an event stays in the spool
    with server:
        spooled = server.client(site).identify(devices.laptop(4), headers=devices.behind(4))
    server.cli("backup", target / "backup.tar.gz")
    expected = {"site": site._asdict(), "visitors": visitors, "erased": erased, "events": stored, "decided": decided}
    expected["spooled"] = {"event_id": spooled.event_id, "visitor_id": spooled.visitor_id}
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (recorded := Path(scratch) / "recorded").mkdir()
        record(Path(scratch) / "data", recorded)
        shutil.copytree(recorded, Path(__file__).with_name(__version__))  # never over an earlier recording
