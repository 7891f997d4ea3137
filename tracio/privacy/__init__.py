"""Erasure: taking erased and expired data out of every store."""
