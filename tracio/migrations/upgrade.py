"""Brings a data directory, and the Redis nodes that it uses, up to this release."""

import os
from functools import partial

from tracio.base.directory_lock import running_server
from tracio.base.errors import OperatorError
from tracio.base.files import locked
from tracio.base.temp_folders import clear_leftovers
from tracio.control.registry import KEY, Registry
from tracio.control.settings import Settings
from tracio.control.vault import HEADER_BYTES, Vault, is_outdated
from tracio.migrations import m0002_spool, m0003_journal, m0004_redis
from tracio.stores.journal.store import Journal

FILE_MIGRATIONS = (m0002_spool.migrate, m0003_journal.migrate)  # each looks before it acts


def upgrade(settings: Settings) -> None:
    """Before the server starts, and before a command changes anything. It writes nothing if it refuses."""
    directory = settings.directory
    clear_leftovers(directory)  # finishes an interrupted restore
    registry = Registry(settings, read_only=True)
    is_old = registry.vault.path.exists() and is_outdated(registry.vault.path.read_bytes())
    server = running_server(directory)
    if is_old and server not in (None, os.getpid()):
        raise OperatorError(f"an earlier release of tracio (process {server}) is using {directory}; stop it first")
    _upgrade_nodes(registry)
    if is_old or server == os.getpid():
        with locked(directory / "upgrade.lock"):
            for migrate in FILE_MIGRATIONS:
                migrate(directory)
            if is_old:
                Journal.open(directory).record("forget_cursors")  # they point into the nodes' former streams
                Vault(settings).write_again()


def _upgrade_nodes(registry: Registry) -> None:
    """Those within reach. A running server converts the others when they answer."""
    registry.recover()
    control = registry.latest()
    nodes, is_cluster = control.nodes, control.layout.is_cluster
    headers = registry.nodes.on_each(nodes, is_cluster, lambda client: client.getrange(KEY, 0, HEADER_BYTES - 1))[0]
    outdated = {name: nodes[name] for name, header in headers.items() if is_outdated(header)}
    for step in (m0004_redis.require_unused, partial(m0004_redis.migrate, vault=registry.vault)):
        for name, error in registry.nodes.on_each(outdated, is_cluster, step)[1].items():
            raise OperatorError(f"cannot convert the data on Redis node {name}: {error}; try again")
