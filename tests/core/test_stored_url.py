"""A page's secrets reach nothing that the server keeps or sends."""

import base64
import json

from fingerprint_server_sdk import DecryptionKey, unseal_event_response

from tests.harness.processes import eventually
from tests.processes.admin.backend import Backend, ids
from tests.webhooks.receiver import Receiver

TOKEN = "4f1d0a77b3e95c6d8a21"
WHOLE = f"https://shop.test/reset/MQ/c9x2kq-{TOKEN}/?token={TOKEN}"
MASKED = "https://shop.test/reset/MQ/*/?token="


def test_the_event_its_webhook_and_its_sealed_result_have_the_masked_url(server, start):
    backend, receiver = Backend(server), start(Receiver())
    server.cli("webhook", "add", backend.site.name, receiver.url, "--when", f'event.url == "{MASKED}"')
    key = base64.b64decode(json.loads(server.cli("site", "seal-key", backend.site.name, "--json"))["key"])
    eventually(lambda: backend.visit().sealed_result)
    result = backend.visit(url=WHOLE)
    sealed = unseal_event_response(base64.b64decode(result.sealed_result), [DecryptionKey(key, "aes-256-gcm")])
    assert backend.event(result)["url"] == sealed.url == MASKED
    assert eventually(lambda: backend.visit(url=WHOLE) and receiver.posts)[0].document["url"] == MASKED
    assert TOKEN not in server.log
    server.cli("site", "remove", backend.site.name, "--yes")


def test_a_site_can_keep_urls_and_a_search_finds_both_forms(server):
    backend = Backend(server)
    masked = backend.visit(url=WHOLE)
    assert "URLs           whole" in server.cli("site", "set", backend.site.name, "--keep-urls")
    whole = eventually(lambda: backend.event(result := backend.visit(url=WHOLE))["url"] == WHOLE and result)
    assert backend.found(url=WHOLE)[0] == whole.event_id
    assert backend.found(url=WHOLE)[-1:] == backend.found(url=MASKED)[-1:] == ids(masked)
