"""A command's own line in the audit log."""

import argparse
import os
import pwd
from contextlib import suppress

from tracio.cli.options import notify, registry_of


def login_name() -> str:
    with suppress(KeyError):  # a container's user may have no name
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return f"user {os.getuid()}"


def record(
    arguments: argparse.Namespace, site_name: str, action: str, subjects: list[tuple[str, str]], note: str = ""
) -> None:
    """Adds an entry to the audit log. It waits in this host's spool until the server runs."""
    from tracio.events.ingest.batch import Batch
    from tracio.events.ingest.spool import Spool
    from tracio.processes.admin.audit_log import AuditLog
    from tracio.stores.clickhouse.schema.spooled import AUDIT_ROWS
    from tracio.stores.journal.erasures import ErasureLog

    registry = registry_of(arguments, read_only=True)
    rows: list[bytes] = []
    log = AuditLog(rows.append, ErasureLog(registry.settings.directory))
    log.add(registry.vault.current().site(site_name), f"{login_name()}, by command", action, subjects, note)
    try:
        Spool(registry.settings.directory).add(Batch.of(rows, AUDIT_ROWS))
    except OSError as error:
        notify(f"warning: this is done, but could not be put in the audit log: {error}")
