"""A storage's ID: only the holder of its key gets it, and each holder of a revoked one gets another."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import devices
from tests.harness.storages import Storages
from tests.harness.wire import post
from tracio import envelope
from tracio.base.clock import now_ms

SIGNALS = devices.in_full(devices.laptop())


@pytest.fixture
def storages(server, site):
    return Storages(server, site)


class Browser:
    """Its token, key and cookie can be copied."""

    def __init__(self, server, site, address=1, *, token=None, cookie=None):
        self.server, self.site, self.address, self.token, self.cookie = server, site, address, token, cookie

    def seal(self, skew_ms=0):
        self.credential = self.token or self.server.client(self.site)._credential()
        parts = envelope.seal(self.site.public_key, self.credential, now_ms() + skew_ms, envelope.to_records(SIGNALS))
        return b"".join(parts)

    def send(self, body):
        headers = devices.behind(self.address) | ({"Cookie": self.cookie} if self.cookie else {})
        answer = post(self.server, self.site, body, headers)
        if "token" in answer.json:
            value = base64.urlsafe_b64decode(answer.json["token"] + "==")
            self.token = envelope.Credential(envelope.WITH_TOKEN, 0, value, self.credential.key)
            self.cookie = answer.headers.get("Set-Cookie", "").partition(";")[0]
        return answer

    def visit(self):
        if (answer := self.send(self.seal())).status != 200:
            assert answer.refusal == (401, "token_invalid")
            self.token = None
            answer = self.send(self.seal())
        return answer.json["event_id"]


def use_cookie(server, site):
    server.cli("site", "set", site.name, "--cookie-domain", "shop.test")


def test_a_verdict_has_what_is_stored(server, site, storages):
    result = server.client(site).identify(SIGNALS, "ann")
    row, event = storages.verdict(result.event_id), server.event(site, result.event_id)
    assert row.lineage and (row.linked_id, row.ip_address) == ("ann", event["ip_address"])
    assert (row.visitor_id, row.match, row.first_seen_at) == (result.visitor_id, "new", result.first_seen_at)
    assert (row.suspect_score, len(row.findings)) == (event["suspect_score"], len(event["tracio"]["risk"]))


def test_racing_first_contacts_share_a_visitor_but_no_storage(server, site, storages):
    browsers = [Browser(server, site) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        firsts = list(map(storages.verdict, pool.map(Browser.visit, browsers)))
    assert (len({row.visitor_id for row in firsts}), len({row.lineage for row in firsts})) == (1, 8)
    assert [storages.verdict(each.visit()).lineage for each in browsers] == [row.lineage for row in firsts]


def test_the_random_bytes_of_anothers_first_contact_do_not_give_its_storage(server, site, storages, monkeypatch):
    owner, other = Browser(server, site), Browser(server, site, 2)
    body = owner.seal()
    owned = storages.verdict(owner.send(body).json["event_id"])
    storages.lose_redis()
    with monkeypatch.context() as patch:
        patch.setattr(os, "urandom", lambda size, real=os.urandom: body[6:22] if size == 16 else real(size))
        imitation = other.seal()
    assert imitation[6:22] == body[6:22]
    taken = storages.verdict(other.send(imitation).json["event_id"])
    assert taken.lineage & 0xFFFFFFFF != owned.lineage & 0xFFFFFFFF


@pytest.mark.parametrize("skew_ms", [0, -3_600_000, 3_600_000])
def test_a_copy_of_a_first_contact_never_gets_its_storage(server, site, storages, skew_ms):
    owner = Browser(server, site)
    body = owner.seal(skew_ms)
    owned = storages.verdict(owner.send(body).json["event_id"])
    # Only a request that is sent on time has an ID that follows from it alone, which then also names its record.
    assert bool(server.private_redis().keys(f"tr:*:{owned.lineage:016x}")) == (skew_ms == 0)

    def copy():
        return storages.verdict(post(server, site, body, devices.behind(1)).json["event_id"])

    copies = [copy()]
    storages.lose_redis("[rc]")  # as when the request's record has expired
    copies.append(copy())
    storages.lose_redis()
    copies.append(copy())
    assert [row.replayed for row in copies] == [True, True, False]
    assert owned.lineage not in {row.lineage for row in copies}


def test_the_token_and_the_cookie_continue_a_storage_through_a_loss_of_redis(server, site, storages):
    use_cookie(server, site)
    browser = Browser(server, site)
    first = storages.verdict(browser.visit())
    for token in (browser.token, None):
        storages.lose_redis()
        browser.token = token
        row = storages.verdict(browser.visit())
        assert (row.visitor_id, row.lineage, row.replayed) == (first.visitor_id, first.lineage, False)


@pytest.mark.parametrize("loses_redis", [False, True])
@pytest.mark.parametrize("held", [["token"], ["cookie"], ["token", "cookie"]], ids=" and ".join)
def test_each_holder_of_a_revoked_storage_gets_a_fresh_one(server, site, storages, held, loses_redis):
    if "cookie" in held:
        use_cookie(server, site)
    original = Browser(server, site)
    revoked = storages.revoke(original.visit())
    holders = [
        Browser(server, site, address, **{name: getattr(original, name) for name in held}) for address in (1, 1, 9)
    ]
    lineages = set()
    for holder in holders:
        if loses_redis:
            storages.lose_redis()
        fresh, later = (storages.verdict(holder.visit()) for _ in range(2))
        assert (fresh.visitor_id, fresh.first_seen_at) == (revoked.visitor_id, revoked.first_seen_at)
        assert (later.visitor_id, later.lineage, later.match) == (revoked.visitor_id, fresh.lineage, "token")
        assert not fresh.replayed and not later.replayed
        lineages.add(fresh.lineage)
    assert len(lineages | {revoked.lineage}) == len({each.token.key for each in (original, *holders)}) == 4


def test_a_guess_stays_a_guess_at_later_visits_and_after_a_revocation(server, site, storages):
    Browser(server, site).visit()
    lookalike = Browser(server, site, 2)
    guess = storages.verdict(lookalike.visit())
    assert guess.joined == "hardware" and guess.confidence < 1
    second = lookalike.visit()
    rows = [storages.revoke(second), storages.verdict(lookalike.visit()), storages.verdict(lookalike.visit())]
    assert [row.match for row in rows] == ["token", "hardware", "token"]
    assert {(row.joined, row.confidence) for row in rows} == {(guess.joined, guess.confidence)}
