"""The Dockerfile's images, built by Buildah on a base from debootstrap, and run by runc as Docker would run them."""

import json
import os
import ssl
import subprocess
import uuid
from pathlib import Path

import pytest
import redis
from conftest import ROOT

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse

MEMORY_BYTES = 1 << 30


def output(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@pytest.fixture(scope="module")
def buildah(debian, tmp_path_factory):
    store = tmp_path_factory.mktemp("images")

    def run(*arguments):
        return output("buildah", "--root", store / "root", "--runroot", store / "run", *arguments)

    run("add", base := run("from", "scratch"), debian, "/")
    run("add", base, ssl.get_default_verify_paths().cafile, "/mirrors.crt")  # a package mirror may have a private CA
    run("config", "--env", "PIP_CERT=/mirrors.crt", base)
    run("commit", "--rm", base, "base")
    for target in ("slim", "full"):
        options = ["--layers", "--format=docker", "--isolation=chroot", "--build-arg=BASE=base"]
        run("build", *options, "--target", target, "--tag", target, ROOT)
    yield run
    run("rm", "--all")
    run("rmi", "--all", "--force")


class Container(Tracio):
    """On the host's loopback, with a read-only root, no capabilities, one CPU and a GB."""

    def __init__(self, buildah, image, bundle, *flags):
        self.config = json.loads(buildah("inspect", "--type=image", image))["Docker"]["config"]
        self.root, self.bundle, self.name = buildah("mount", buildah("from", image)), bundle, uuid.uuid4().hex
        super().__init__(bundle / "volume", *flags, workers=None)
        output("cp", "--archive", f"{self.root}/data", self.data_dir)

    def command(self):
        (self.bundle / "config.json").unlink(missing_ok=True)
        output("runc", "spec", "--bundle", self.bundle)
        spec, user = json.loads((self.bundle / "config.json").read_text()), self.config["User"].split(":")
        ports = [f"TRACIO_PORT={self.port}", f"TRACIO_ADMIN_PORT={self.admin_port}"]
        spec["root"] = {"path": self.root, "readonly": True}
        spec["mounts"].append({"destination": "/data", "source": str(self.data_dir), "options": ["bind"]})
        spec["process"] |= {"terminal": False, "capabilities": {}, "user": {"uid": int(user[0]), "gid": int(user[1])}}
        spec["process"]["args"] = [*self.config["Entrypoint"], *self.config["Cmd"], *map(str, self.flags)]
        loopback = [each.replace("0.0.0.0", "127.0.0.1") for each in self.config["Env"]]
        spec["process"]["env"] = [*loopback, *ports]
        spec["linux"]["namespaces"].remove({"type": "network"})
        spec["linux"]["resources"] |= {"memory": {"limit": MEMORY_BYTES}, "cpu": {"quota": 100_000, "period": 100_000}}
        (self.bundle / "config.json").write_text(json.dumps(spec))
        return ["runc", "run", "--bundle", self.bundle, self.name]

    def cli(self, *arguments):
        return output("runc", "exec", self.name, "tracio", *arguments)


def do_the_main_job(container):
    with container:
        assert container.config["Healthcheck"]["Test"] == ["CMD", "tracio", "health"]
        assert container.cli("health") == "ready"
        site = container.add_site()
        result = container.client(site).identify(devices.laptop())
        assert container.api(site, f"/v4/events/{result.event_id}/decision", "POST", {})["decision"] == "allow"
        with redis.Redis(unix_socket_path=str(container.data_dir / "redis.sock"), protocol=2) as private:
            assert int(private.config_get("maxmemory")["maxmemory"]) == MEMORY_BYTES // 2
        pids = json.loads(output("runc", "ps", "--format=json", container.name))
        assert sum("tracio worker" in Path(f"/proc/{pid}/cmdline").read_text() for pid in pids) == 1
        assert {Path(f"/proc/{pid}").stat().st_uid for pid in pids} == {10001}
        output("runc", "exec", container.name, "sleep", "0")
        last = container.client(site).identify(devices.laptop())
    assert container.process.returncode == 0
    with container:
        event = eventually(lambda: container.event(site, last.event_id))
        assert event["identification"]["visitor_id"] == result.visitor_id
    assert '"error"' not in container.log


def test_the_full_image_runs_by_itself(buildah, tmp_path):
    do_the_main_job(Container(buildah, "full", tmp_path))


def test_the_slim_image_is_under_100_mb_and_needs_a_clickhouse(buildah, start, tmp_path):
    container = Container(buildah, "slim", tmp_path)
    sizes = [os.lstat(Path(folder, name)).st_size for folder, _, names in os.walk(container.root) for name in names]
    print(f"The slim image holds {sum(sizes) / 1e6:.1f} MB.")
    assert sum(sizes) < 100e6
    with pytest.raises(RuntimeError, match="slim build, which has no embedded ClickHouse"):
        container.start()
    container.flags += ["--clickhouse", start(ClickHouse(tmp_path / "clickhouse")).url("image")]
    do_the_main_job(container)
