"""A first contact's key: ECDH on P-256, then HKDF-SHA256. Through `cryptography` it costs a third more."""

cimport cython
from libc.stdint cimport uint8_t

from . cimport openssl as ssl
from .aead cimport KEY_BYTES

from ..base.errors import malformed

cdef enum:
    POINT_BYTES = 65
    COORDINATE_BYTES = 32

# Each agreement reuses these, since making them costs more than using them.
cdef ssl.EC_GROUP* curve = ssl.EC_GROUP_new_by_curve_name(ssl.NID_X9_62_prime256v1)
cdef ssl.BN_CTX* scratch = ssl.BN_CTX_new()
cdef ssl.EC_POINT* theirs = ssl.EC_POINT_new(curve)
cdef ssl.EC_POINT* product = ssl.EC_POINT_new(curve)
cdef ssl.EVP_KDF_CTX* hkdf = ssl.EVP_KDF_CTX_new(ssl.EVP_KDF_fetch(NULL, "HKDF", NULL))
cdef ssl.OSSL_PARAM[2] with_sha256
with_sha256[0] = ssl.OSSL_PARAM_construct_utf8_string(ssl.OSSL_KDF_PARAM_DIGEST, "SHA256", 0)
with_sha256[1] = ssl.OSSL_PARAM_construct_end()
if scratch == NULL or theirs == NULL or product == NULL:
    raise ImportError("OpenSSL refuses the curve P-256")
if hkdf == NULL or ssl.EVP_KDF_CTX_set_params(hkdf, with_sha256) != 1:
    raise ImportError("OpenSSL refuses HKDF-SHA256")


cdef CipherKey derive(uint8_t* secret, bytes info) except *:
    cdef CipherKey key
    cdef ssl.OSSL_PARAM[3] inputs
    inputs[0] = ssl.OSSL_PARAM_construct_octet_string(ssl.OSSL_KDF_PARAM_KEY, secret, COORDINATE_BYTES)
    inputs[1] = ssl.OSSL_PARAM_construct_octet_string(ssl.OSSL_KDF_PARAM_INFO, <char*>info, len(info))
    inputs[2] = ssl.OSSL_PARAM_construct_end()
    cdef bint is_derived = ssl.EVP_KDF_derive(hkdf, key.octets, KEY_BYTES, inputs) == 1
    ssl.OPENSSL_cleanse(secret, COORDINATE_BYTES)
    if not is_derived:
        raise RuntimeError("OpenSSL refuses HKDF-SHA256")
    return key


@cython.final
cdef class AgreementKey:
    def __cinit__(self, bytes scalar not None, bytes point not None):
        self.scalar = ssl.BN_bin2bn(scalar, len(scalar), NULL)
        if self.scalar == NULL:
            raise MemoryError
        ssl.BN_set_flags(self.scalar, ssl.BN_FLG_CONSTTIME)
        self.point = point

    def __dealloc__(self):
        ssl.BN_clear_free(self.scalar)

    cdef CipherKey agree(self, bytes site_key, Span client_point) except *:
        cdef uint8_t[POINT_BYTES] shared
        cdef ssl.point_conversion_form_t form = ssl.POINT_CONVERSION_UNCOMPRESSED
        if (
            client_point.size != POINT_BYTES
            or client_point.data[0] != form
            or ssl.EC_POINT_oct2point(curve, theirs, client_point.data, POINT_BYTES, scratch) != 1  # if off the curve
            or ssl.EC_POINT_mul(curve, product, NULL, theirs, self.scalar, scratch) != 1
            or ssl.EC_POINT_point2oct(curve, product, form, shared, POINT_BYTES, scratch) != POINT_BYTES
        ):
            ssl.ERR_clear_error()  # or Python's `ssl` module, which shares the queue, would find them
            raise malformed("envelope_invalid", "the client's public key is not a point on P-256")
        # The secret is the product's x coordinate.
        return derive(&shared[1], b"tracio/1" + site_key + self.point + client_point.data[:POINT_BYTES])
