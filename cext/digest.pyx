"""SipHash-2-4, which signs and masks event IDs. A call into hashlib would cost ten times as much."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t rotate(uint64_t word, int bits) noexcept:
    return word << bits | word >> (64 - bits)


cdef inline void stir(uint64_t* v, int rounds) noexcept:
    for _ in range(rounds):
        v[0] += v[1]
        v[2] += v[3]
        v[1] = rotate(v[1], 13) ^ v[0]
        v[3] = rotate(v[3], 16) ^ v[2]
        v[0] = rotate(v[0], 32) + v[3]
        v[2] += v[1]
        v[1] = rotate(v[1], 17) ^ v[2]
        v[3] = rotate(v[3], 21) ^ v[0]
        v[2] = rotate(v[2], 32)


cdef inline void absorb(uint64_t* v, uint64_t word) noexcept:
    v[3] ^= word
    stir(v, 2)
    v[0] ^= word


cdef uint64_t siphash(const uint64_t* key, const uint8_t* data, Py_ssize_t size) noexcept:
    cdef uint64_t[4] v = [
        key[0] ^ 0x736F6D6570736575ULL,
        key[1] ^ 0x646F72616E646F6DULL,
        key[0] ^ 0x6C7967656E657261ULL,
        key[1] ^ 0x7465646279746573ULL,
    ]
    cdef uint64_t tail = 0
    cdef Py_ssize_t i
    for i in range(size // 8):
        absorb(v, load64(data + 8 * i))
    memcpy(&tail, data + size - size % 8, size % 8)
    absorb(v, tail | <uint64_t>size << 56)
    v[2] ^= 0xFF
    stir(v, 4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def sip_hash(bytes key, bytes data):
    cdef uint64_t[2] words
    if len(key) != 16:
        raise ValueError("a SipHash key is 16 bytes")
    memcpy(words, <const char*>key, 16)
    return siphash(words, data, len(data))


def fast_hash(bytes data, uint64_t seed=0):
    return hash_bytes(seed, data, len(data))
