"""Brings a data directory, and the Redis nodes that it uses, up to this release."""

import os

from tracio.config.registry import Registry
from tracio.config.settings import Settings
from tracio.config.vault import Vault, is_outdated
from tracio.errors import OperatorError
from tracio.files import locked
from tracio.migrations import m0003_journal
from tracio.supervisor.claims import running_server

FILE_MIGRATIONS = (m0003_journal.migrate,)  # each takes the data directory, and looks before it acts


def upgrade(settings: Settings) -> None:
    """Before the server starts, and before a command changes anything. It writes nothing if it refuses."""
    directory = settings.directory
    registry = Registry(settings, read_only=True)
    is_old = (directory / "control").exists() and is_outdated(registry.vault.path.read_bytes())
    server = running_server(directory)
    if is_old and server not in (None, os.getpid()):
        raise OperatorError(f"an earlier release of tracio (process {server}) is using {directory}; stop it first")
    if is_old or server == os.getpid():
        with locked(directory / "upgrade.lock"):
            for migrate in FILE_MIGRATIONS:
                migrate(directory)
            if is_old:
                Vault(settings).write_again()
