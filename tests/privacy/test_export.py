import json

import httpx

from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend, ids


def test_an_accounts_export_has_other_devices_attempts_only_if_asked(server, start):
    backend = Backend(server)
    analyst = start(Analyst(server, backend.site.secret_key))
    own, claimed = backend.pair(1, "ann"), backend.visit(2, linked_id="ann")
    attempts = [backend.visit(3, linked_id="ann"), backend.visit(1), backend.visit(4)]
    for attempt in attempts:
        backend.decide(attempt, "ann", confirm=False)

    def exported(**query):
        headers, query = {"Authorization": f"Bearer {backend.site.secret_key}"}, {"linked_id": "ann", **query}
        lines = httpx.get(f"{server.admin_url}/v4/export", params=query, headers=headers, timeout=60).iter_lines()
        found = [json.loads(line)["event_id"] for line in lines]
        assert sorted(found) == sorted(row["event_id"] for row in analyst.rows("/account", **query))
        return found

    assert exported() == ids(own, claimed, attempts[1])
    assert exported(attempted="true") == ids(own, claimed, *attempts)
    assert "attempted=true" in analyst.get("/account?linked_id=ann").text
