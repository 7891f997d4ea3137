"""Who changed, exported or erased what."""

from tracio.stores.clickhouse.schema.operations import Create

OPERATIONS = (Create("audit_log", "0006/audit_log"),)
