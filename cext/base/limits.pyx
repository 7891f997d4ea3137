"""Makes the bounds of limits.pxd readable from Python."""
