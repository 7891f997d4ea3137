"""`tracio doctor`, `health`, `backup` and `restore`."""

import argparse
import os
import signal
import sys
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.cli.options import SHARED_STATE, Commands, add_command, settings_of
from tracio.control.settings import NAMES

HEALTH_TIMEOUT_S = 3


def register(commands: Commands) -> None:
    add_command(commands, "doctor", doctor, NAMES)
    add_command(commands, "health", health, ["host", "port", "admin_host", "admin_port"])
    saving = add_command(commands, "backup", backup, ["data_dir"])
    restoring = add_command(commands, "restore", restore, [*SHARED_STATE, "clickhouse", "clickhouse_cluster"])
    for parser in (saving, restoring):
        parser.add_argument("file", metavar="FILE", help="a .tar.gz archive")
    restoring.add_argument(
        "--replace",
        action="store_true",
        help="into a used data directory, whose later erasures, bans, and revoked keys and devices still hold",
    )


def doctor(arguments: argparse.Namespace) -> int:
    """Check the installation, and say how to fix each finding. Exits with 1 on an error."""
    from tracio.upkeep.doctor import examine

    _clean_up_on_signals()
    has_errors = False
    for finding in examine(settings_of(arguments)):
        print(f"{finding.level:8} {finding.subject}: {finding.text}", flush=True)
        if finding.remedy:
            print(f"{'':8} to fix: {finding.remedy}")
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
    """Bring back the events and profiles of a backup, while the server is stopped."""
    from tracio.upkeep.restore import restore

    _clean_up_on_signals()
    os.umask(0o077)
    print(*restore(Path(arguments.file), settings_of(arguments), replace=arguments.replace), sep="\n")


def _clean_up_on_signals() -> None:
    """Makes SIGTERM and SIGHUP unwind the stack as Ctrl-C does, unless they are ignored, as under nohup."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
