"""Sealed results, opened by Fingerprint's own SDKs."""

import json
from base64 import b64decode

import pytest
from fingerprint_server_sdk import DecryptionKey, UnsealAggregateError, unseal_event_response

from tests.harness.processes import eventually
from tests.node import node
from tests.processes.admin.backend import HOSTILE, Backend
from tests.test_readme import blocks
from tracio.base.clock import now_ms
from tracio.control.seal_keys import add_seal_key


@pytest.fixture
def backend(server):
    return Backend(server)


def new_key(backend, *flags):
    return json.loads(backend.server.cli("site", "seal-key", backend.site.name, "--json", *flags))["key"]


def sealed_visit(backend, **context):
    return eventually(lambda: (result := backend.visit(**context)).sealed_result and result)


def opens(sealed, key):
    try:
        return bool(unseal_event_response(sealed, [DecryptionKey(b64decode(key), "aes-256-gcm")]))
    except UnsealAggregateError:
        return False


def test_both_sdks_find_the_event_in_it_and_the_browser_finds_nothing(backend, capsys):
    assert backend.visit().sealed_result is None
    backend.server.cli("site", "set", backend.site.name, "--hide-result")
    key, other = new_key(backend), new_key(Backend(backend.server))
    result = sealed_visit(backend, linked_id=HOSTILE, tags={"note": HOSTILE, "long": "e" * 16_000})
    event, sealed = backend.event(result), b64decode(result.sealed_result, validate=True)
    del event["velocity"]
    assert node("unseal.js", sealed=result.sealed_result, keys=[other, key]) == event
    exec(*blocks("docs/sealed-results.md", "python"), {"SEAL_KEY": key, "sealed_result": result.sealed_result})
    assert capsys.readouterr().out.split() == [event["identification"]["visitor_id"]]
    assert result.visitor_id is None
    assert not opens(sealed, other) and not opens(sealed[:-1] + bytes([sealed[-1] ^ 1]), key)
    assert key not in backend.server.cli("site", "list", "--json")


def test_an_event_longer_than_a_block_of_deflate_is_whole(backend):
    backend.server.cli("site", "set", backend.site.name, "--keep-urls")
    key, url = new_key(backend), "https://shop.example/?a=" + "\x01" * 8150
    result = sealed_visit(backend, url=url, tags={"a": "e" * 16_000})
    assert len(b64decode(result.sealed_result)) > 2**16
    event = unseal_event_response(b64decode(result.sealed_result), [DecryptionKey(b64decode(key), "aes-256-gcm")])
    assert event.url == url


def test_the_length_does_not_tell_a_browser_what_its_tags_have_in_common_with_the_event(backend):
    new_key(backend)
    visitor_id = sealed_visit(backend).visitor_id
    right, wrong = (backend.visit(tags={"guess": guess}).sealed_result for guess in (visitor_id, visitor_id[::-1]))
    assert len(right) == len(wrong)
    assert b64decode(right)[4:16] != b64decode(wrong)[4:16]


def test_a_new_key_takes_over_only_after_the_overlap(backend):
    def seals(key):
        return opens(b64decode(sealed_visit(backend).sealed_result), key)

    first, waiting = new_key(backend), new_key(backend)
    assert seals(first) and not seals(waiting)
    at_once = new_key(backend, "--overlap-hours", 0)
    eventually(lambda: seals(at_once))
    soon = backend.registry.edit(lambda control: add_seal_key(control.site(backend.site.name), 1 / 3600))
    eventually(lambda: not seals(at_once))
    assert now_ms() >= soon.starts_at
    assert unseal_event_response(b64decode(backend.visit().sealed_result), [DecryptionKey(soon.key, "aes-256-gcm")])
    backend.server.cli("site", "seal-key", backend.site.name, "--remove")
    eventually(lambda: backend.visit().sealed_result is None)
