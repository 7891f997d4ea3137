import asyncio
import time

from tracio._core.base.errors import Refusal
from tracio.decisions.rule_time import COSTLY_S, MAX_WAITING, RuleTime


def test_a_site_with_costly_rules_waits_its_turn_and_has_a_bounded_queue():
    judged = []

    def judge(site):
        began = time.thread_time()
        while site == "costly" and time.thread_time() - began < 1.5 * COSTLY_S:
            pass
        judged.append(site)

    async def decide(rule_time, site):
        if rule_time.is_resting:
            await rule_time.await_turn()
        rule_time.run(judge, site)

    async def run():
        times = {"costly": RuleTime(), "cheap": RuleTime()}
        sites = ["costly"] * (2 * MAX_WAITING) + ["cheap"]
        return await asyncio.gather(*(decide(times[site], site) for site in sites), return_exceptions=True)

    refused = [each.status for each in asyncio.run(run()) if isinstance(each, Refusal)]
    assert set(refused) == {429} and len(judged) > MAX_WAITING
    assert judged[judged.index("cheap") :].count("costly") == MAX_WAITING
