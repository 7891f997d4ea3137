"""The changes to ClickHouse's tables, in order. A file's number is recorded once all its operations are done.

A released migration never changes.
"""

from collections.abc import Sequence

from tracio.stores.clickhouse.schema.migrations import (
    m0001_events,
    m0002_probes,
    m0003_risk,
    m0004_decisions,
    m0005_related,
    m0006_audit_log,
    m0007_pairs,
    m0008_labels,
    m0009_merges,
    m0010_hardware,
)
from tracio.stores.clickhouse.schema.operations import Operation

MIGRATIONS: dict[int, Sequence[Operation]] = {
    1: m0001_events.OPERATIONS,
    2: m0002_probes.OPERATIONS,
    3: m0003_risk.OPERATIONS,
    4: m0004_decisions.OPERATIONS,
    5: m0005_related.OPERATIONS,
    6: m0006_audit_log.OPERATIONS,
    7: m0007_pairs.OPERATIONS,
    8: m0008_labels.OPERATIONS,
    9: m0009_merges.OPERATIONS,
    10: m0010_hardware.OPERATIONS,
}
