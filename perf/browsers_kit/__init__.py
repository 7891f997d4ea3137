"""Real Chromium and local pages, for the browser benchmark and the agent's tests."""
