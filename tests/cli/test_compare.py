import json

import pytest

from tests.harness.server import Tracio
from tests.processes.admin.backend import HOSTILE, Backend

# A device, and the other service's ID for it, at each visit
VISITS = [(0, "a"), (0, "a"), (0, "a"), (1, "once"), (2, "split"), (3, "split"), (4, "b"), (4, HOSTILE), (5, None)]


def test_agreement_splits_and_merges_come_from_the_tags(start, tmp_path, clickhouse):
    url = clickhouse.url("compared")
    backend = Backend(server := start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1)))
    results = [backend.visit(device, tags={"old_visitor_id": other}) for device, other in VISITS]
    backend.patch(backend.visit(0, tags={"old_visitor_id": "forged"}), tags={"old_visitor_id": "a"})

    found = json.loads(server.cli("compare", backend.site.name, "--json"))
    assert found == {
        "events": 9,
        "visitor_ids": 5,
        "other_ids": 5,
        "returning_events": 8,
        "agreeing_events": 4,
        "agreement": 0.5,
        "splits": 1,
        "merges": 1,
        "largest_splits": [{"id": "split", "count": 2, "ids": sorted(each.visitor_id for each in results[4:6])}],
        "largest_merges": [{"id": results[6].visitor_id, "count": 2, "ids": [HOSTILE, "b"]}],
    }
    with pytest.raises(RuntimeError, match="has text in the tag 'other'"):
        server.cli("compare", backend.site.name, "--tag", "other")
    server.stop()
    text = server.cli("compare", backend.site.name, "--clickhouse", url, "--days", 1)
    assert "Agreement  50.0% of the 8 events" in text and "\0" not in text
