"""The manual's installation, backup and restore, as written, under a real systemd in a container."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

from conftest import ARCHIVE, ROOT

from tests.harness.processes import Service, eventually
from tests.harness.server import Site, Tracio
from tests.harness.traffic import Traffic, enrol


class Container(Service):
    """It shares the host's loopback."""

    def __init__(self, root):
        super().__init__(root.with_name("container.log"))
        self.root = root

    def command(self):
        return ["systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--console=pipe", "--directory", self.root]

    def is_ready(self):
        return self.run("systemctl is-system-running", check=False).strip() in ("running", "degraded")

    def run(self, script, check=True):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        if [Path(f"/proc/{pid}/comm").read_text() for pid in children] != ["systemd\n"]:
            raise ProcessLookupError("the container has no systemd")
        enter = ["nsenter", "--target", children[0], "--all", "--root", "--wd", "sh", "-ec", f"cd /root\n{script}"]
        done = subprocess.run(enter, env={"PATH": "/usr/sbin:/usr/bin"}, capture_output=True, text=True, timeout=120)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def __exit__(self, *_):
        self.stop(signal.SIGTERM)  # systemd-nspawn asks the container to halt


def test_the_hardened_unit_serves_restarts_without_refusing_and_is_watched(root, start, tmp_path):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("production.md", "operating.md"))
    install, _, back_up, restore = re.findall("```sh\n(.*?)```", manual, re.DOTALL)
    server = Tracio(tmp_path / "unused")  # for its ports, and its calls to them
    (drop_in := root / "etc/systemd/system/tracio.socket.d").mkdir()
    ports = "".join(f"ListenStream=127.0.0.1:{port}\n" for port in (server.port, server.admin_port))
    (drop_in / "ports.conf").write_text(f"[Socket]\nListenStream=\n{ports}")
    shutil.copy(ARCHIVE, root / "root")
    container = start(Container(root))
    site = Site("shop", *re.findall(r"[ps]k_\w+", container.run(install)))

    browsers = enrol(server.url, site, 20)
    with Traffic(server.url, site, browsers) as traffic:
        for _ in range(2):
            container.run("sleep 1; systemctl restart tracio.service")
    assert list(traffic.outcomes) == ["same"]
    for _ in range(20):  # ClickHouse would begin to compile a repeated query, which the unit forbids
        event_id = browsers[0].visit().event_id
        assert server.event(site, event_id)["velocity"]
    assert not re.search('"level": "(warning|error)"', container.run("journalctl --unit tracio.service"))

    container.run(back_up)
    container.run(restore)
    assert server.event(site, event_id)["identification"]["visitor_id"] == browsers[0].visitor_id
    assert browsers[1].visit_privately().visitor_id == browsers[1].visitor_id

    container.run("systemctl kill --kill-whom=main --signal=STOP tracio.service")
    eventually(lambda: "Watchdog timeout" in container.run("sleep 1; journalctl --unit tracio.service"), 60)
    eventually(lambda: container.run("sleep 1; systemctl show -P NRestarts tracio.service") == "1\n", 120)
    assert eventually(browsers[2].visit).visitor_id == browsers[2].visitor_id
