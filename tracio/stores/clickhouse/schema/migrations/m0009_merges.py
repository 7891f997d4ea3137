"""Events are merged ten parts at a time instead of five, since each merge of a row costs nearly as much as its insert.

A look-up opens every part, so a higher number would cost reads more than it saves.
"""

from tracio.stores.clickhouse.schema.operations import AddSetting

OPERATIONS = (AddSetting("events", "merge_selector_base", 10, since_version=(25, 3), suits_cloud=False),)
