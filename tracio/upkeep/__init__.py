"""An operator's tasks: checking an installation, backing it up and restoring it."""
