"""Input that reaches the browser through the system, as a person's does."""

import gzip
import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from perf.risk_kit.trial import Outcome, Trial
from tests.harness.processes import program

Words = list[object]  # of a chain of xdotool's commands
Place = Sequence[int]
Gesture = dict[str, Any]  # `moves`, as [ms, x, y] relative to the press that ends it, and `held_ms`

NAME, EMAIL = "Ann", "a@b.test"
LONGEST_PAUSE_MS = 1200  # longer than any that the agent tells apart
SCREEN = (1919, 1079)


def read_people(path: Path) -> dict[int, list[Gesture]]:
    """From gzipped JSON Lines, each a gesture and its `user`."""
    people = defaultdict(list)
    for line in gzip.decompress(path.read_bytes()).splitlines():
        gesture = json.loads(line)
        people[gesture["user"]].append(gesture)
    return people


def sleep(ms: float) -> Words:
    return ["sleep", f"{min(ms, LONGEST_PAUSE_MS) / 1000:.3f}"]


def click(gesture: Gesture, target: Place) -> Words:
    words: Words = []
    times = [ms for ms, _, _ in gesture["moves"][1:]] + [0]
    for (ms, *offset), next_ms in zip(gesture["moves"], times, strict=True):
        place = [min(max(at + by, 0), most) for at, by, most in zip(target, offset, SCREEN, strict=True)]
        words += ["mousemove", *place, *sleep(next_ms - ms)]
    return [*words, "mousemove", *target, "mousedown", 1, *sleep(gesture["held_ms"]), "mouseup", 1]


def plain_click(target: Place) -> Words:
    moves = [[-16 * step, -step * step, -3 * step] for step in range(12, 0, -1)]
    return click({"moves": moves, "held_ms": 70}, target)


def keys(*names: str) -> Words:
    """With simulated timing."""
    dice, words = random.Random(" ".join(names)), []
    for name in names:
        key = {"@": "at", ".": "period"}.get(name, name)
        words += ["keydown", key, *sleep(dice.uniform(45, 110)), "keyup", key, *sleep(dice.uniform(10, 60))]
    return words


def run(trial: Trial, words: Words) -> None:
    subprocess.run([program("xdotool"), *map(str, words)], env={"DISPLAY": trial.session.display}, check=True)


def replay(trial: Trial, gestures: Sequence[Gesture]) -> Outcome:
    """A person's gestures take the pointer to each control. The typing is the worst case, as fast as a program's."""
    name, email, button = trial.report()["centres"]
    for gesture, target, text in zip(gestures, (name, email, button), (NAME, EMAIL, ""), strict=True):
        run(trial, [*click(gesture, target), *(["type", "--delay", 12, text] if text else [])])
    return trial.outcome()


def honest_ways(trial: Trial) -> Iterator[tuple[str, Outcome]]:
    def keyboard_only(name: Place, email: Place, button: Place) -> Words:
        return ["mousemove", name[0] - 200, name[1], *keys("Tab", *NAME, "Tab", *EMAIL, "Return")]

    def paste(name: Place, email: Place, button: Place) -> Words:
        copied = [*plain_click(name), *keys(*NAME, "ctrl+a", "ctrl+c")]
        return [*copied, *plain_click(email), *keys("ctrl+v"), *plain_click(button)]

    def typed_by_a_password_manager(name: Place, email: Place, button: Place) -> Words:
        return [*plain_click(name), "type", "--delay", 2, f"{NAME}\t{EMAIL}\r"]

    def a_finger_on_a_remote_desktop(*controls: Place) -> Words:
        name, email, button = (["mousemove", x + 9, y - 3, "click", 1] for x, y in controls)
        return [*name, "key", "--delay", 4, *NAME, *email, "key", "--delay", 4, *"mail", *button]

    for way in (paste, keyboard_only, typed_by_a_password_manager, a_finger_on_a_remote_desktop):
        run(trial, way(*trial.report()["centres"]))
        yield way.__name__.replace("_", " "), trial.outcome()
