"""An operator's chores: checking an installation, backing it up and restoring it."""
