"""SipHash-2-4, which signs and masks event IDs."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from . cimport openssl as ssl

cdef enum:
    KEY_BYTES = 16

cdef ssl.EVP_MAC* algorithm = ssl.EVP_MAC_fetch(NULL, "SIPHASH", NULL)
if algorithm == NULL:
    raise ImportError("OpenSSL refuses SipHash")


@cython.final
cdef class SipHash:
    def __cinit__(self, bytes key not None):
        cdef size_t digest_bytes = sizeof(uint64_t)
        cdef ssl.OSSL_PARAM[2] options
        options[0] = ssl.OSSL_PARAM_construct_size_t(ssl.OSSL_MAC_PARAM_SIZE, &digest_bytes)
        options[1] = ssl.OSSL_PARAM_construct_end()
        if len(key) != KEY_BYTES:
            raise ValueError(f"a SipHash key is {KEY_BYTES} bytes")
        self.key = key
        self.context = ssl.EVP_MAC_CTX_new(algorithm)
        if self.context == NULL or ssl.EVP_MAC_init(self.context, key, KEY_BYTES, options) != 1:
            raise RuntimeError("OpenSSL refuses SipHash")

    def __dealloc__(self):
        ssl.EVP_MAC_CTX_free(self.context)

    cdef uint64_t of(self, const void* data, Py_ssize_t size) except? 0:
        cdef uint64_t digest
        cdef size_t written
        if (
            ssl.EVP_MAC_init(self.context, self.key, KEY_BYTES, NULL) != 1
            or ssl.EVP_MAC_update(self.context, <const uint8_t*>data, size) != 1
            or ssl.EVP_MAC_final(self.context, <uint8_t*>&digest, &written, sizeof(digest)) != 1
        ):
            raise RuntimeError("OpenSSL refuses SipHash")
        return digest

    def __call__(self, bytes data not None):
        return self.of(<const char*>data, len(data))
