"""Each command, from the start of its process to its end. They run in this order, once."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from perf.wide.host import Host, Job, timed
from tests.harness import ipdata
from tests.harness.server import TRACIO, Tracio
from tests.harness.stores import Redis

IMPORTED_LINES, RECORDED_VISITS, ADDRESS_DATA_SCALE = 20_000, 3_000, 0.01  # at the usual size


def _run(words: Sequence[object], data_dir: Path) -> float:
    environment = os.environ | {"TRACIO_DATA_DIR": str(data_dir)}
    return timed(subprocess.run, [*TRACIO, *map(str, words)], check=True, capture_output=True, env=environment)


def _command(text: str, more: Callable[[Host], Sequence[object]] = lambda host: (), grows: bool = False) -> Job:
    return Job(f"tracio {text}", lambda host: _run([*text.split(), *more(host)], host.server.data_dir), grows, 1)


def _ports(host: Host) -> list[object]:
    return ["--port", host.server.port, "--admin-port", host.server.admin_port]


def _names(host: Host) -> list[Path]:
    names = (host.name() for _ in range(host.scale * IMPORTED_LINES))
    return [host.file("names.csv", "linked_id,email\n" + "".join(f"{name},{name}@example.com\n" for name in names))]


def _listed(host: Host) -> list[Path]:
    return [host.file("listed.txt", "".join(f"{host.name()}\n" for _ in range(host.scale * IMPORTED_LINES)))]


def _recording(host: Host) -> list[Path]:
    return [host.recording(RECORDED_VISITS)]


def _new_id(text: str, field: str, host: Host) -> list[str]:
    return [json.loads(host.server.cli(*text.split(), "--json"))[field]]


def _new_node(host: Host) -> list[str]:
    return [f"extra={host.stack.enter_context(Redis(host.directory)).url}"]


def _restore(host: Host) -> float:
    restored = Tracio(host.directory / "restored")
    return _run(["restore", host.directory / "backup.tar.gz"], restored.data_dir)


def _start(host: Host) -> float:
    host.server.stop()
    return timed(host.server.start)


JOBS = [
    *map(_command, ("site add other", "site list", "site set other --retention-days 30", "site add-key other")),
    *map(_command, ("site rotate-key other", "site seal-key other", "site grant other ann viewer")),
    _command("site revoke other ann"),
    _command("site revoke-key other", partial(_new_id, "site add-key other", "id")),
    _command("site apply --dry-run", lambda host: [host.file("sites.toml", '[[site]]\nname = "other"\n')]),
    _command("rules set other", lambda host: [host.rules]),
    _command("rules test shop", lambda host: [host.rules], grows=True),
    *map(_command, ("rules show other", "rules clear other")),
    *map(_command, ("webhook add other http://127.0.0.1:9/", "webhook list")),
    _command("webhook remove other", partial(_new_id, "webhook add other http://127.0.0.1:9/a", "id")),
    _command("site remove other --yes", grows=True),  # it scans all of Redis
    *map(_command, ("list add shop block account eve", "list remove shop block account eve")),
    _command("list show shop", grows=True),
    _command("list import shop --list block --kind account", _listed, grows=True),
    _command("accounts import shop", _names, grows=True),
    _command(
        "ipdata add location",
        lambda host: [ipdata.simulate(host.directory / "ipdata", host.scale * ADDRESS_DATA_SCALE)["location"]],
        grows=True,
    ),
    *map(_command, ("ipdata status", "ipdata remove location", "keys rotate", "ring status")),
    _command("health", _ports),
    _command("doctor", _ports, grows=True),  # it reads the journal and Redis's file
    _command("compare shop --tag action", grows=True),
    _command("replay", _recording, grows=True),
    _command("score", _recording, grows=True),
    _command("fit", lambda host: [*_recording(host), "--output", host.directory / "weights.json"], grows=True),
    _command("backup", lambda host: [host.directory / "backup.tar.gz"], grows=True),
    Job("tracio restore", _restore, grows=True, samples=1),
    Job("tracio serve, until it is ready", _start, grows=True, samples=1),
    _command("ring add --rate 1000000", _new_node, grows=True),
    _command("ring remove extra --rate 1000000", grows=True),
    _command("demo seed", _ports),
]
