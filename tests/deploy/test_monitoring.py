"""deploy/alerts.yaml and deploy/grafana.json, against promtool and a running server's metrics."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness.processes import eventually, program
from tests.harness.server import Tracio
from tests.processes.admin.backend import Backend
from tests.webhooks.receiver import Receiver

DEPLOY = Path(__file__).parents[2] / "deploy"
PANELS = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
ALLOWED, BLOCKED = (f'tracio_site_decisions_total{{site="7",decision="{each}"}}' for each in ("allow", "block"))
NO_EVENT = 'tracio_rule_matches_total{site="7",rule="no_event"}'


def promtool(*arguments):
    done = subprocess.run([program("promtool"), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.extended
def test_promtool_accepts_the_rules_and_each_panels_query(tmp_path):
    rules = [{"record": f"panel_{n}", "expr": each.replace("$__rate_interval", "1m")} for n, each in enumerate(QUERIES)]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", "--lint-fatal", DEPLOY / "alerts.yaml", tmp_path / "panels.yaml")


def test_every_metric_and_label_that_they_name_exists(start, tmp_path):
    backend = Backend(server := start(Tracio(tmp_path / "data", workers=1)))
    server.cli("webhook", "add", backend.site.name, start(Receiver()).url)
    server.cli("site", "set", backend.site.name, "--no-event", "block")
    backend.call("/v4/decisions", "POST", {"action": "login"})
    samples = eventually(lambda: backend.visit() and "webhook_waiting" in str(found := server.metrics()) and found)
    text = "\n".join([(DEPLOY / "alerts.yaml").read_text(), *QUERIES])
    assert set(re.findall(r"tracio_\w+", text)) <= {sample.partition("{")[0] for sample in samples}
    for labels, name in re.findall(r"sum (?:by|without) \((.+?)\) \((?:\w+\()?(\w+)", text):
        assert any(s.startswith(name) and all(f"{each}=" in s for each in labels.split(", ")) for s in samples), name
    for name, label in re.findall(r'(tracio_\w+)\{(\w+="\w+")}', text):
        assert any(sample.startswith(name) and label in sample for sample in samples), label
    assert samples[f'tracio_site_decisions_total{{action="login",decision="block",site="{backend.site_id}"}}'] == 1


@pytest.mark.extended
@pytest.mark.parametrize(
    ("series", "firing"),
    [
        ({"tracio_spool_bytes": "9x120", "tracio_insert_failures_total": "5x120", "tracio_shed_total": "7x120"}, None),
        ({"tracio_spool_bytes": "9+9x120", "tracio_insert_failures_total": "0+60x120"}, "TracioCannotWriteEvents"),
        ({"tracio_redis_nodes_down": "1x120"}, "TracioCannotReachRedis"),
        (
            {"tracio_decisions_unanswered_total": "0+5x120", 'tracio_decisions_total{decision="allow"}': "0+99x120"},
            "TracioDecisionsFail",
        ),
        ({ALLOWED: "0+100x120", BLOCKED: "0+20x120", NO_EVENT: "0+20x120"}, None),
        ({ALLOWED: "0+1x120", BLOCKED: "0x95 1+1x25"}, None),
        ({ALLOWED: "0+100x120", BLOCKED: "0+1x95 96+20x25"}, "TracioBlocksJump"),
        ({ALLOWED: "0+100x120", NO_EVENT: "_x95 0+30x25"}, "TracioEventsGoMissing"),
    ],
)
def test_a_fault_fires_its_alert_alone(tmp_path, series, firing):
    expected = [{"labels": f'{{alertname="{firing}"}}', "value": 1}] if firing else []
    check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "2h", "exp_samples": expected}
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(DEPLOY / "alerts.yaml")], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yaml")
