"""Automation tools and browsers that nothing drives, for the risk benchmark and the tests of the probes."""
