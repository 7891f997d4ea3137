"""Runs `tracio` commands in forks of a process that has done their imports, which are most of a command's cost.

Each command still has a process of its own, with the caller's environment and directory, and can crash or be ended.
"""

import contextlib
import gc
import importlib
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.harness import constants

ROOT = Path(__file__).parents[2]
TRACIO = (sys.executable, "-m", "tracio")
# Never chdb or numpy, whose threads a fork would lack.
PRELOADED = ("tracio.cli", "tracio.processes.supervisor.main", "tracio.decisions.rules.stored")
MAX_REQUEST_BYTES = 200_000  # of the arguments and the environment

_idle: dict[str | None, queue.SimpleQueue[socket.socket]] = {}  # parents, by the constants that they have replaced


def run_tracio(
    *arguments: object, stdin: bytes = b"", timeout_s: float = 120, environment: Mapping[str, str] = os.environ
) -> subprocess.CompletedProcess[str]:
    command = [*TRACIO, *map(str, arguments)]
    request = json.dumps([command[len(TRACIO) :], dict(environment), str(Path.cwd()), timeout_s]).encode()
    if len(request) > MAX_REQUEST_BYTES:
        raise ValueError(f"the arguments and the environment are over {MAX_REQUEST_BYTES} bytes")
    sys.audit("subprocess.Popen", command[0], command, None, environment)  # as a started command would
    idle = _idle.setdefault(environment.get(constants.VARIABLE), queue.SimpleQueue())
    try:
        parent = idle.get_nowait()
    except queue.Empty:
        parent = _start_parent(environment)
    reading, writing = os.pipe()  # not a file, in which a command could seek
    threading.Thread(target=_feed, args=(writing, stdin), daemon=True).start()
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        socket.send_fds(parent, [request], [reading, stdout.fileno(), stderr.fileno()])
        os.close(reading)
        status = int(parent.recv(16))
        idle.put(parent)
        stdout.seek(0)
        stderr.seek(0)
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(command, timeout_s, stdout.read(), stderr.read())
        return subprocess.CompletedProcess(command, status, stdout.read().decode(), stderr.read().decode())


def _feed(descriptor: int, data: bytes) -> None:
    with contextlib.suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _start_parent(environment: Mapping[str, str]) -> socket.socket:
    """It runs one command at a time, and ends when the socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        pipe = subprocess.PIPE  # so that its streams are buffered as a command's would be
        replaced = {name: environment[name] for name in ("PYTHONPATH", constants.VARIABLE) if name in environment}
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | replaced, stdin=pipe, stdout=pipe, pass_fds=[theirs.fileno()]
        )
    return ours


def _fork_for_each_request(caller: socket.socket) -> Sequence[str]:
    """Returns only in a fork, with the arguments of its command."""
    while True:
        request, streams, _, _ = socket.recv_fds(caller, MAX_REQUEST_BYTES, 3)
        if not request:
            sys.exit()
        if not (pid := os.fork()):
            break
        for stream in streams:
            os.close(stream)
        caller.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    caller.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    arguments, environment, directory, timeout_s = json.loads(request)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    signal.setitimer(signal.ITIMER_REAL, timeout_s)
    return list(arguments)


if __name__ == "__main__":
    for module in PRELOADED:
        importlib.import_module(module)
    gc.freeze()  # or each fork would copy every page as it ends
    sys.argv[1:] = _fork_for_each_request(socket.socket(fileno=int(sys.argv[1])))
    importlib.import_module("tracio.__main__")
