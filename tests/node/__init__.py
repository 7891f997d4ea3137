"""Node, with Fingerprint's SDK and a type checker installed beside this file, and other runtimes in runtimes/."""

import json
import shutil
import subprocess
import urllib.request
from pathlib import Path

from tests.harness.processes import Service, free_port, is_listening, program

HERE = Path(__file__).parent
AGENT = HERE.parents[1] / "tracio/agent"
INSTALLED = HERE / "runtimes/node_modules"


def node(script, **given):
    """Runs one of this folder's scripts, which reads JSON and prints JSON."""
    assert (HERE / "node_modules").is_dir(), "Fingerprint's Node SDK is not installed; `make test` installs it"
    command = [program("node"), HERE / script]
    return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True, timeout=120))


class Runtime(Service):
    """Serves backend.js on one JavaScript runtime. Calling it makes one call of the npm package's backend client."""

    def __init__(self, name, directory):
        super().__init__(directory / "log")
        self.name, self.port = name, free_port()
        self.directory = directory
        shutil.copy(AGENT / "backend.mjs", directory)
        shutil.copy(HERE / "backend.js", directory / "handler.mjs")
        shutil.copy(HERE / "runtimes/workerd.capnp", directory)

    def command(self):
        handler, node = self.directory / "handler.mjs", program("node")
        if self.name == "node":  # without a global `crypto`, as Node 18 is
            return [node, "--no-experimental-global-webcrypto", HERE / "serve.js", handler, self.port]
        assert INSTALLED.is_dir(), "the other JavaScript runtimes are not installed; `make test-all` installs them"
        if self.name == "edge":
            return [node, HERE / "runtimes/edge.js", handler, self.port]
        if self.name == "bun":
            return [min(INSTALLED.glob("@oven/*/bin/bun")), HERE / "serve.js", handler, self.port]
        workerd = next(INSTALLED.glob("@cloudflare/*/bin/workerd"))
        return [workerd, "serve", self.directory / "workerd.capnp", f"--socket-addr=http=127.0.0.1:{self.port}"]

    def is_ready(self):
        return is_listening(self.port)

    def __call__(self, **given):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}", json.dumps(given).encode(), 120) as response:
            return json.load(response)

    def __exit__(self, *_):
        self.kill()
