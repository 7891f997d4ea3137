"""Makes the hash of digest.pxd callable from Python."""

from libc.stdint cimport uint64_t


def fast_hash(bytes data, uint64_t seed=0):
    return hash_bytes(seed, data, len(data))
