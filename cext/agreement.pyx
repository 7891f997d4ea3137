"""A first contact's key: ECDH on P-256, then HKDF-SHA256. Through `cryptography` it costs a third more."""

cimport cython
from libc.stdint cimport uint8_t

from .libcrypto cimport symbol

import hmac

from .errors import malformed

cdef enum:
    P256 = 415  # OpenSSL's NID_X9_62_prime256v1
    UNCOMPRESSED = 4
    POINT_BYTES = 65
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

cdef ReadPoint read_point = <ReadPoint>symbol("EC_POINT_oct2point")  # refuses a point that is not on the curve
cdef Multiply multiply = <Multiply>symbol("EC_POINT_mul")
cdef WritePoint write_point = <WritePoint>symbol("EC_POINT_point2oct")
cdef ClearErrors clear_errors = <ClearErrors>symbol("ERR_clear_error")
cdef FreeNumber free_number = <FreeNumber>symbol("BN_clear_free")

cdef void* group = (<NewGroup>symbol("EC_GROUP_new_by_curve_name"))(P256)
cdef void* context = (<NewContext>symbol("BN_CTX_new"))()
cdef void* theirs = (<NewPoint>symbol("EC_POINT_new"))(group)
cdef void* product = (<NewPoint>symbol("EC_POINT_new"))(group)
if context == NULL or theirs == NULL or product == NULL:
    raise ImportError("OpenSSL refuses the curve P-256")

cdef object hmac_digest = hmac.digest
cdef bytes NO_SALT = bytes(32)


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

    cdef bytes agree(self, bytes site_key, Span client_point):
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
        info = b"tracio/1" + site_key + self.point + client_point.data[:POINT_BYTES]
        # HKDF's two steps, for one block of output. The secret is the product's x coordinate.
        return hmac_digest(hmac_digest(NO_SALT, (&shared[1])[:32], "sha256"), info + b"\1", "sha256")
