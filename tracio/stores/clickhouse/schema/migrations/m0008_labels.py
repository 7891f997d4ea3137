"""What backends and analysts say of accounts."""

from tracio.stores.clickhouse.schema.operations import Create

OPERATIONS = (Create("labels", "0008/labels"),)
