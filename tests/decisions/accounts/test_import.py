"""`tracio accounts import`, and what decisions make of it."""

import pytest

from tests.decisions.deciding import Decider
from tests.harness.processes import eventually
from tests.harness.server import Tracio

ACCOUNTS = "linked_id,email\nann,a.nn@gmail.com\nann2,ann+2@gmail.com\nbob,\n"


def import_accounts(backend, path, text=ACCOUNTS):
    path.write_text(text)
    return backend.server.cli("accounts", "import", backend.site.name, path)


def seen(backend, linked_id):
    """Whether the account is known, and how many have Ann's mailbox with it."""
    question = {"linked_id": linked_id, "email": "ann@gmail.com", "confirm": False}

    def whole():
        return not (answer := backend.call("/v4/decisions", "POST", question)).get("degraded") and answer

    answer = eventually(whole, 60, tolerate=Exception)
    return answer["account"]["known"], answer["email"]["accounts"]


def test_imported_accounts_are_known_until_they_are_erased(backend, tmp_path):
    with pytest.raises(RuntimeError, match="nothing was imported"):
        import_accounts(backend, tmp_path / "bad.csv", ACCOUNTS + ",cy@example.com\n")
    assert seen(backend, "ann") == (False, 1)
    for _ in range(2):
        assert import_accounts(backend, tmp_path / "good.csv") == "Imported 3 accounts, 2 with a mailbox.\n"
    assert [seen(backend, each) for each in ("ann", "bob", "cy")] == [(True, 2), (True, 3), (False, 3)]
    backend.sign_up(0, "bob")
    assert backend.sign_up(0, "bob")["account"]["new_device"]

    backend.add_to_list("trust", "email", "ann@gmail.com")
    exported = backend.export(linked_id="ann")[-1]
    assert (exported["known"], exported["list_entries"][0]["value"]) == (True, "ann@gmail.com")
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    assert (backend.export(linked_id="ann"), seen(backend, "ann")) == ([], (False, 2))
    assert backend.call("/v4/lists") == {"entries": []}


@pytest.mark.extended
@pytest.mark.parametrize("has_own_redis", [True, False])
def test_imports_and_labels_outlast_a_stop_and_a_loss_of_redis(start, new_redis, tmp_path, has_own_redis):
    node = None if has_own_redis else new_redis()
    flags = ("--redis", f"a=redis://127.0.0.1:{node.port}") if node else ()
    backend = Decider(server := start(Tracio(tmp_path / "data", *flags, workers=1)))
    redis = node.client if node else server.private_redis()
    import_accounts(backend, tmp_path / "running.csv")
    redis.flushall()
    assert seen(backend, "bob") == (True, 3)

    backend.sign_up(0, "dee")
    backend.call("/v4/labels", "POST", {"linked_id": "dee", "label": "fraud"})
    backend.call("/v4/accounts", "DELETE", linked_id="ann2")
    server.stop()
    import_accounts(backend, tmp_path / "stopped.txt", "cy an.n@googlemail.com\n")
    server.start()
    for _ in range(2):
        assert [seen(backend, each) for each in ("cy", "ann2")] == [(True, 2), (False, 3)]
        assert backend.decide(backend.visit(0))["visitor"]["fraud_accounts"] == 1
        redis.flushall()
