"""The version of each format that Python reads. The envelope's, the token's and the profile's are beside their code.

Hosts of different releases share Redis and ClickHouse during an upgrade, and a host refuses a higher version than it
knows. So a shared format only ever gains parts that older hosts skip, and its version stays.
"""

from enum import Enum

from tracio.errors import OperatorError


class Format(Enum):
    # Shared between hosts
    CLICKHOUSE_SCHEMA = "the ClickHouse schema", 1  # its additions are numbered apart, as migrations
    CONTROL_DOCUMENT = "the control document", 1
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
