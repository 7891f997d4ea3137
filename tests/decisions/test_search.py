from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import HOSTILE


def test_decisions_are_found_by_their_action(backend):
    for account, action in (("ann", "checkout"), ("bob", "login"), ("cy", HOSTILE)):
        given = {"email": f"{account}@example.com", "facts": {"items": 2, "<b>": "<i>"}}
        backend.call("/v4/decisions", "POST", {"linked_id": account, "action": action, **given})
    with Analyst(backend.server, backend.site.secret_key) as analyst:
        for action, expected in (("checkout", ["ann"]), (HOSTILE, ["cy"]), ("check", [])):
            assert [each["linked_id"] for each in backend.call("/v4/decisions", action=action)["decisions"]] == expected
            assert [each["linked_id"] for each in analyst.rows("/reviews", action=action)] == expected
        assert "bob" in (shown := analyst.text("/reviews", action="login")) and "ann" not in shown
        assert "e-mail bob@example.com" in shown and "items 2" in shown and "<b> <i>" in shown
