"""SipHash-2-4, which signs and masks event IDs."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from . cimport openssl as ssl
from .provider cimport Algorithm, find_algorithm, function_of

cdef enum:
    KEY_BYTES = 16

cdef Algorithm siphash = find_algorithm(ssl.OSSL_OP_MAC, b"SIPHASH")
cdef ssl.OSSL_FUNC_mac_newctx_fn* new_context
cdef ssl.OSSL_FUNC_mac_freectx_fn* free_context
cdef ssl.OSSL_FUNC_mac_init_fn* start
cdef ssl.OSSL_FUNC_mac_update_fn* update
cdef ssl.OSSL_FUNC_mac_final_fn* finish
new_context = <ssl.OSSL_FUNC_mac_newctx_fn*>function_of(siphash, ssl.OSSL_FUNC_MAC_NEWCTX)
free_context = <ssl.OSSL_FUNC_mac_freectx_fn*>function_of(siphash, ssl.OSSL_FUNC_MAC_FREECTX)
start = <ssl.OSSL_FUNC_mac_init_fn*>function_of(siphash, ssl.OSSL_FUNC_MAC_INIT)
update = <ssl.OSSL_FUNC_mac_update_fn*>function_of(siphash, ssl.OSSL_FUNC_MAC_UPDATE)
finish = <ssl.OSSL_FUNC_mac_final_fn*>function_of(siphash, ssl.OSSL_FUNC_MAC_FINAL)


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
        self.context = new_context(siphash.provider)
        if self.context == NULL or start(self.context, key, KEY_BYTES, options) != 1:
            raise RuntimeError("OpenSSL refuses SipHash")

    def __dealloc__(self):
        if self.context != NULL:
            free_context(self.context)

    cdef uint64_t of(self, const void* data, Py_ssize_t size) except? 0:
        cdef uint64_t digest
        cdef size_t written
        if (
            start(self.context, self.key, KEY_BYTES, NULL) != 1
            or update(self.context, <const uint8_t*>data, size) != 1
            or finish(self.context, <uint8_t*>&digest, &written, sizeof(digest)) != 1
        ):
            raise RuntimeError("OpenSSL refuses SipHash")
        return digest

    def __call__(self, bytes data not None):
        return self.of(<const char*>data, len(data))
