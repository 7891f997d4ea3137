"""The version of each format that Python reads. The envelope's, the token's and the profile's are beside their code.

A release runs on one version of each, and refuses a higher one. tracio/migrations/ converts the lower ones.
"""

from enum import Enum

from tracio.base.errors import OperatorError


class Format(Enum):
    # Shared between hosts
    CLICKHOUSE_SCHEMA = "the ClickHouse schema", 1  # its additions are numbered apart, as migrations
    CONTROL_DOCUMENT = "the control document", 2  # it also stands for what else Redis holds
    # Each host's own
    SPOOL_FILE = "a spool file", 2
    ERASURE_LOG = "the erasure log", 2
    SETTINGS_FILE = "the settings file", 1
    WEIGHTS = "the file of weights", 1
    ADDRESS_DATA = "the address data", 1
    BACKUP = "this backup", 1

    def __init__(self, subject: str, version: int) -> None:
        self.subject = subject
        self.version = version

    def require(self, found: int, place: object = "") -> None:
        if found > self.version:
            raise OperatorError(
                f"{self.subject}{f' in {place}' if place else ''} has format {found}, "
                f"and this release reads up to {self.version}; use a newer release of tracio"
            )
