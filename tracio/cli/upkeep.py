"""`tracio doctor`, `health`, `backup` and `restore`."""

import argparse
import signal
import sys
from pathlib import Path

from tracio.cli.options import Commands, add_command, settings_of
from tracio.config.settings import NAMES
from tracio.errors import OperatorError

HEALTH_TIMEOUT_S = 3


def register(commands: Commands) -> None:
    add_command(commands, "doctor", doctor, NAMES)
    add_command(commands, "health", health, ["host", "port", "admin_host", "admin_port"])
    for name, run in (("backup", backup), ("restore", restore)):
        add_command(commands, name, run, ["data_dir"]).add_argument("file", metavar="FILE", help="a .tar.gz archive")


def doctor(arguments: argparse.Namespace) -> int:
    """Check the installation, and say how to mend each finding. Exits with 1 on an error."""
    from tracio.upkeep.doctor import examine

    _clean_up_on_signals()
    has_errors = False
    for finding in examine(settings_of(arguments)):
        print(f"{finding.level:8} {finding.subject}: {finding.text}", flush=True)
        if finding.remedy:
            print(f"{'':8} to mend: {finding.remedy}")
        has_errors |= finding.level == "error"
    return has_errors


def health(arguments: argparse.Namespace) -> None:
    """Ask both ports of the running server whether it is ready, as a container's health check. Exits with 1 if not."""
    from contextlib import closing
    from http.client import HTTPConnection, HTTPException

    settings = settings_of(arguments)
    for host, port in ((settings.host, settings.port), (settings.admin_host, settings.admin_port)):
        with closing(HTTPConnection(host, port, timeout=HEALTH_TIMEOUT_S)) as connection:
            try:
                connection.request("GET", "/readyz")
                status = connection.getresponse().status
            except (OSError, HTTPException) as error:
                raise OperatorError(f"port {port} does not answer: {error}") from None
        if status != 200:
            raise OperatorError(f"port {port} is not ready: it answered {status}")
    print("ready")


def backup(arguments: argparse.Namespace) -> None:
    """Save the keys and the embedded stores, while the server runs or not."""
    from tracio.upkeep.backup import back_up

    _clean_up_on_signals()
    back_up(settings_of(arguments).directory, Path(arguments.file))
    print(f"Wrote {arguments.file}. It holds the keys, so keep it private.")


def restore(arguments: argparse.Namespace) -> None:
    """Fill a new data directory from a backup."""
    from tracio.upkeep.backup import restore

    _clean_up_on_signals()
    directory = settings_of(arguments).directory
    restore(Path(arguments.file), directory)
    print(f"Restored into {directory}.")


def _clean_up_on_signals() -> None:
    """These then unwind the stack as Ctrl-C does, unless they are ignored, as under nohup."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
