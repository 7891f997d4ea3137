import contextlib
import os
import signal
import time
from collections import Counter

from tests.harness import devices
from tests.harness.processes import eventually, freeze
from tests.harness.server import Tracio
from tests.harness.traffic import enrol
from tests.harness.wire import Wire, request
from tracio import ApiError

BACKLOG = 9000  # requests: well over a tenth of a second's work on any machine


def test_a_backlog_is_shed_first_contacts_first_and_a_small_one_is_served(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    site, worker = server.add_site(), server.children()["worker 0"]
    holders, stranger = [browser._client for browser in enrol(server.url, site, 50)], server.client(site)
    first_contact = stranger.seal(devices.laptop(99))

    def answers_after_a_stall(count):
        """Of token visits, with every fifth request a first contact."""
        kinds = ["first" if number % 5 == 0 else "token" for number in range(count)]
        with contextlib.ExitStack() as stack:
            wires = [stack.enter_context(Wire(server.port)) for _ in kinds]
            eventually(lambda: server.metrics()["tracio_connections"] >= count)
            bodies = [holders[n % 50].seal(devices.laptop(n % 50)) if n % 5 else first_contact for n in range(count)]
            freeze(worker)
            for number, (wire, body) in enumerate(zip(wires, bodies, strict=True)):
                wire.send(request(site, body, {"Origin": "https://shop.test", **devices.behind(number)}))
            os.kill(worker, signal.SIGCONT)
            return [(kind, wire.read()) for kind, wire in zip(kinds, wires, strict=True)]

    for burst in (200, 1000):
        time.sleep(1)  # a lull
        assert {answer.status for _, answer in answers_after_a_stall(burst)} == {200}

    answers = answers_after_a_stall(BACKLOG)
    refusals = [answer for _, answer in answers if answer.status != 200]
    assert {(each.refusal, each.headers["Retry-After"]) for each in refusals} == {((503, "service_unavailable"), "1")}
    assert {each.headers["Access-Control-Allow-Origin"] for each in refusals} == {"https://shop.test"}
    served = Counter(kind for kind, answer in answers if answer.status == 200)
    assert served["token"] >= 4 * served["first"] - 4
    assert server.metrics()["tracio_shed_total"] == len(refusals)
    eventually(lambda: "overloaded" in server.log)
    eventually(lambda: enrol(server.url, site, 1, 70), tolerate=ApiError)
