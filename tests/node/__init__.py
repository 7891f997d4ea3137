"""Node, with Fingerprint's SDK and a type checker installed beside this file."""

import json
import subprocess
from pathlib import Path

from harness.processes import program

HERE = Path(__file__).parent


def node(script, **given):
    """Runs one of this folder's scripts, which reads JSON and prints JSON."""
    assert (HERE / "node_modules").is_dir(), "Fingerprint's Node SDK is not installed; `make test` installs it"
    command = [program("node"), HERE / script]
    return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True, timeout=120))
