"""A first contact's key: ECDH on P-256, then HKDF-SHA256. Through `cryptography` it costs a third more."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from .aead cimport KEY_BYTES
from .buffer cimport span_of
from .libcrypto cimport symbol

from .errors import malformed

cdef enum:
    P256 = 415  # OpenSSL's NID_X9_62_prime256v1
    UNCOMPRESSED = 4
    POINT_BYTES = 65
    HASH_BLOCK_BYTES = 64
    CONSTANT_TIME = 4  # BN_FLG_CONSTTIME

ctypedef void* (*NewGroup)(int curve) noexcept
ctypedef void* (*NewPoint)(void* group) noexcept
ctypedef void* (*NewContext)() noexcept
ctypedef void* (*ReadNumber)(const char* data, int size, void* reused) noexcept
ctypedef void (*SetFlags)(void* number, int flags) noexcept
ctypedef void (*FreeNumber)(void* number) noexcept
ctypedef int (*ReadPoint)(void* group, void* point, const uint8_t* data, size_t size, void* context) noexcept
ctypedef int (*Multiply)(void* group, void* product, void* base_scalar, void* point, void* scalar, void*) noexcept
ctypedef size_t (*WritePoint)(void* group, void* point, int form, uint8_t* out, size_t size, void* context) noexcept
ctypedef void (*ClearErrors)() noexcept
ctypedef int (*StartHash)(void* state) noexcept
ctypedef int (*FeedHash)(void* state, const uint8_t* data, size_t size) noexcept
ctypedef int (*EndHash)(uint8_t* digest, void* state) noexcept

cdef ReadPoint read_point = <ReadPoint>symbol("EC_POINT_oct2point")  # refuses a point that is not on the curve
cdef Multiply multiply = <Multiply>symbol("EC_POINT_mul")
cdef WritePoint write_point = <WritePoint>symbol("EC_POINT_point2oct")
cdef ClearErrors clear_errors = <ClearErrors>symbol("ERR_clear_error")
cdef FreeNumber free_number = <FreeNumber>symbol("BN_clear_free")
cdef StartHash start_hash = <StartHash>symbol("SHA256_Init")
cdef FeedHash feed_hash = <FeedHash>symbol("SHA256_Update")
cdef EndHash end_hash = <EndHash>symbol("SHA256_Final")

cdef void* group = (<NewGroup>symbol("EC_GROUP_new_by_curve_name"))(P256)
cdef void* context = (<NewContext>symbol("BN_CTX_new"))()
cdef void* theirs = (<NewPoint>symbol("EC_POINT_new"))(group)
cdef void* product = (<NewPoint>symbol("EC_POINT_new"))(group)
if context == NULL or theirs == NULL or product == NULL:
    raise ImportError("OpenSSL refuses the curve P-256")

cdef CipherKey no_salt


cdef CipherKey hash_after_key(const CipherKey* key, uint8_t pad, Span message) except *:
    cdef uint32_t[28] state  # a SHA256_CTX
    cdef uint8_t[HASH_BLOCK_BYTES] block
    cdef CipherKey digest
    cdef int i
    memset(block, pad, HASH_BLOCK_BYTES)
    for i in range(KEY_BYTES):
        block[i] ^= key.octets[i]
    if (
        start_hash(state) != 1
        or feed_hash(state, block, HASH_BLOCK_BYTES) != 1
        or feed_hash(state, message.data, message.size) != 1
        or end_hash(digest.octets, state) != 1
    ):
        raise RuntimeError("OpenSSL refuses SHA-256")
    return digest


cdef CipherKey hmac(CipherKey key, Span message) except *:
    """RFC 2104. OpenSSL's own spends most of its time allocating."""
    cdef CipherKey inner = hash_after_key(&key, 0x36, message)
    return hash_after_key(&key, 0x5C, Span(&inner.octets[0], KEY_BYTES))


@cython.final
cdef class AgreementKey:
    def __cinit__(self, bytes scalar not None, bytes point not None):
        self.scalar = (<ReadNumber>symbol("BN_bin2bn"))(scalar, len(scalar), NULL)
        if self.scalar == NULL:
            raise MemoryError
        (<SetFlags>symbol("BN_set_flags"))(self.scalar, CONSTANT_TIME)
        self.point = point

    def __dealloc__(self):
        free_number(self.scalar)

    cdef CipherKey agree(self, bytes site_key, Span client_point) except *:
        cdef uint8_t[POINT_BYTES] shared
        if (
            client_point.size != POINT_BYTES
            or client_point.data[0] != UNCOMPRESSED
            or read_point(group, theirs, client_point.data, POINT_BYTES, context) != 1
            or multiply(group, product, NULL, theirs, self.scalar, context) != 1
            or write_point(group, product, UNCOMPRESSED, shared, POINT_BYTES, context) != POINT_BYTES
        ):
            clear_errors()  # or the `ssl` module, which shares the queue, would find them
            raise malformed("envelope_invalid", "the client's public key is not a point on P-256")
        info = b"tracio/1" + site_key + self.point + client_point.data[:POINT_BYTES] + b"\1"
        # HKDF's two steps, for one block of output. The secret is the product's x coordinate.
        return hmac(hmac(no_salt, Span(&shared[1], 32)), span_of(info))
