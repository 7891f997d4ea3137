# The hash of signals and keys. Its values are stored, so it can never change.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    static inline uint64_t tracio_fold(uint64_t a, uint64_t b) {
        __uint128_t product = (__uint128_t)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    """
    uint64_t fold "tracio_fold"(uint64_t a, uint64_t b) noexcept


cdef inline uint64_t load64(const uint8_t* at) noexcept:
    cdef uint64_t word
    memcpy(&word, at, 8)
    return word


cdef inline uint64_t load32(const uint8_t* at) noexcept:
    cdef uint32_t word
    memcpy(&word, at, 4)
    return word


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept:
    return fold(fold(state ^ 0x243F6A8885A308D3ULL, 0x9E3779B97F4A7C15ULL) ^ word, 0xB7E151628AED2A6BULL)


cdef inline uint64_t hash_bytes(uint64_t seed, const uint8_t* data, Py_ssize_t size) noexcept:
    """A fast seeded hash for signals and keys: a multiplication per 16 bytes. Not a MAC; crypto/siphash.pyx has one."""
    cdef uint64_t secret = (seed ^ 0x13198A2E03707344ULL) * 0x9E3779B97F4A7C15ULL
    cdef uint64_t state = seed ^ 0xA4093822299F31D0ULL
    cdef uint64_t first = 0, second = 0
    cdef const uint8_t* end = data + size
    if size > 16:
        while end - data > 16:
            state = fold(load64(data) ^ secret, load64(data + 8) ^ state)
            data += 16
        first, second = load64(end - 16), load64(end - 8)
    elif size >= 8:
        first, second = load64(data), load64(end - 8)
    elif size >= 4:
        first, second = load32(data), load32(end - 4)
    elif size:
        first = data[0] | data[size >> 1] << 8 | data[size - 1] << 16
    return fold(fold(first ^ secret, second ^ state) ^ <uint64_t>size, 0xB7E151628AED2A6BULL)
