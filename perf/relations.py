"""How often relations are right, on labelled visits in which each device has one browser and keeps its tokens.

python -m perf.relations VISITS TRUTH
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracio.identity.accuracy import labelled
from tracio.identity.replay import replay
from tracio.identity.visits import VisitRecord, read_visits
from tracio.identity.weights import load_weights

COPIES = 2_000
COPY_AFTER_MS = 3_600_000


def answers_to(visits: list[VisitRecord]) -> list[dict[str, Any]]:
    answers: list[dict[str, Any]] = []
    replay(visits, lambda _, answer, __: answers.append(json.loads(answer)), load_weights())
    return answers


def report_relations(visits: list[VisitRecord]) -> None:
    """Every `same_machine` and `copied_token` here is false."""
    users: dict[str, set[str | None]] = defaultdict(set)  # of each ID
    devices: dict[tuple[str, str | None], set[str | None]] = defaultdict(set)
    latest_ids: dict[str | None, str] = {}
    for visit, answer in zip(visits, answers_to(visits), strict=True):
        users[answer["visitor_id"]].add(visit.device)
        marks = ["all", *(f"finding {finding['code']}" for finding in answer["risk"])]
        for each in answer["related"]:
            marks.append(f"{each['reason']} of {'itself' if visit.device in users[each['visitor_id']] else 'another'}")
        if answer["match"] == "token" and (former_id := latest_ids[visit.storage]) != answer["visitor_id"]:
            marks.append(f"split from {'another' if len(users[former_id]) > 1 else 'itself'}")
        latest_ids[visit.storage] = answer["visitor_id"]
        for mark in marks:
            devices[mark, visit.group].add(visit.device)
    for (mark, group), found in sorted(devices.items()):
        print(f"{mark:32} {group or '':10} {len(found):6} devices")


def with_copied_tokens(visits: list[VisitRecord], *, is_same_address: bool) -> Iterator[VisitRecord]:
    """A computer's first visit, and then its token on another with the same user agent."""
    alike = defaultdict(list)
    for visit in {visit.device: visit for visit in visits if visit.group == "desktop"}.values():
        alike[json.loads(visit.signals)["user_agent"]].append(visit)
    pairs = [pair for group in alike.values() for pair in zip(group[::2], group[1::2], strict=False)]
    for number, (owner, taker) in enumerate(random.Random(0).sample(pairs, min(COPIES, len(pairs)))):
        if is_same_address:
            place = {name: json.loads(owner.signals).get(name) for name in ("timezone", "languages", "locale")}
            taker = taker._replace(ip=owner.ip, signals=json.dumps(json.loads(taker.signals) | place).encode())
        for step, visit in enumerate((owner, taker)):
            yield visit._replace(storage=str(number), time_ms=visits[0].time_ms + (2 * number + step) * COPY_AFTER_MS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visits", type=Path)
    parser.add_argument("truth", type=Path)
    options = parser.parse_args()
    with options.visits.open("rb") as file, options.truth.open("rb") as truth:
        visits = list(labelled(read_visits(file), truth))
    for place, is_same_address in (("elsewhere", False), ("in the same house", True)):
        takers = answers_to(list(with_copied_tokens(visits, is_same_address=is_same_address)))[1::2]
        shown = Counter(any(each["code"] == "copied_token" for each in answer["risk"]) for answer in takers)
        print(f"tokens copied to a computer {place}: {shown[True]} of {len(takers)} show")
    report_relations(visits)


if __name__ == "__main__":
    main()
