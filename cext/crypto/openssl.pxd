# What tracio uses of OpenSSL's libcrypto. None of it is deprecated in version 3 or gone in version 4.
from libc.stdint cimport uint8_t

cdef extern from "<openssl/params.h>":
    ctypedef struct OSSL_PARAM:
        pass
    OSSL_PARAM OSSL_PARAM_construct_octet_string(const char* name, void* data, size_t size)
    OSSL_PARAM OSSL_PARAM_construct_utf8_string(const char* name, char* text, size_t size)
    OSSL_PARAM OSSL_PARAM_construct_size_t(const char* name, size_t* value)
    OSSL_PARAM OSSL_PARAM_construct_end()

cdef extern from "<openssl/core_names.h>":
    const char* OSSL_KDF_PARAM_DIGEST
    const char* OSSL_KDF_PARAM_INFO
    const char* OSSL_KDF_PARAM_KEY
    const char* OSSL_MAC_PARAM_SIZE

cdef extern from "<openssl/crypto.h>":
    void OPENSSL_cleanse(void* secret, size_t size)

cdef extern from "<openssl/err.h>":
    void ERR_clear_error()

cdef extern from "<openssl/evp.h>":
    enum:
        EVP_CTRL_AEAD_GET_TAG, EVP_CTRL_AEAD_SET_TAG
    ctypedef struct EVP_CIPHER
    ctypedef struct EVP_CIPHER_CTX
    const EVP_CIPHER* EVP_aes_256_gcm()
    EVP_CIPHER_CTX* EVP_CIPHER_CTX_new()
    int EVP_CIPHER_CTX_ctrl(EVP_CIPHER_CTX* context, int command, int size, void* data)
    int EVP_CipherInit_ex2(
        EVP_CIPHER_CTX* context, const EVP_CIPHER* cipher, const uint8_t* key, const uint8_t* nonce, int is_sealing,
        const OSSL_PARAM* options,
    )
    int EVP_CipherUpdate(EVP_CIPHER_CTX* context, uint8_t* out, int* written, const uint8_t* data, int size)
    int EVP_CipherFinal_ex(EVP_CIPHER_CTX* context, uint8_t* out, int* written)

    ctypedef struct EVP_MAC
    ctypedef struct EVP_MAC_CTX
    EVP_MAC* EVP_MAC_fetch(void* library, const char* name, const char* properties)
    EVP_MAC_CTX* EVP_MAC_CTX_new(EVP_MAC* mac)
    void EVP_MAC_CTX_free(EVP_MAC_CTX* context)
    int EVP_MAC_init(EVP_MAC_CTX* context, const uint8_t* key, size_t size, const OSSL_PARAM* options)
    int EVP_MAC_update(EVP_MAC_CTX* context, const uint8_t* data, size_t size)
    int EVP_MAC_final(EVP_MAC_CTX* context, uint8_t* out, size_t* written, size_t room)

cdef extern from "<openssl/kdf.h>":
    ctypedef struct EVP_KDF
    ctypedef struct EVP_KDF_CTX
    EVP_KDF* EVP_KDF_fetch(void* library, const char* name, const char* properties)
    EVP_KDF_CTX* EVP_KDF_CTX_new(EVP_KDF* function)
    int EVP_KDF_CTX_set_params(EVP_KDF_CTX* context, const OSSL_PARAM* options)
    int EVP_KDF_derive(EVP_KDF_CTX* context, uint8_t* key, size_t size, const OSSL_PARAM* options)

cdef extern from "<openssl/bn.h>":
    enum:
        BN_FLG_CONSTTIME
    ctypedef struct BIGNUM
    ctypedef struct BN_CTX
    BN_CTX* BN_CTX_new()
    BIGNUM* BN_bin2bn(const uint8_t* data, int size, BIGNUM* reused)
    void BN_set_flags(BIGNUM* number, int flags)
    void BN_clear_free(BIGNUM* number)

cdef extern from "<openssl/obj_mac.h>":
    enum:
        NID_X9_62_prime256v1

cdef extern from "<openssl/ec.h>":
    ctypedef enum point_conversion_form_t:
        POINT_CONVERSION_UNCOMPRESSED
    ctypedef struct EC_GROUP
    ctypedef struct EC_POINT
    EC_GROUP* EC_GROUP_new_by_curve_name(int curve)
    EC_POINT* EC_POINT_new(const EC_GROUP* group)
    int EC_POINT_oct2point(const EC_GROUP* group, EC_POINT* point, const uint8_t* data, size_t size, BN_CTX* scratch)
    int EC_POINT_mul(
        const EC_GROUP* group, EC_POINT* product, const BIGNUM* base_scalar, const EC_POINT* point,
        const BIGNUM* scalar, BN_CTX* scratch,
    )
    size_t EC_POINT_point2oct(
        const EC_GROUP* group, const EC_POINT* point, point_conversion_form_t form, uint8_t* out, size_t room,
        BN_CTX* scratch,
    )
