"""The browser agent and its demo page, which the workers serve."""
