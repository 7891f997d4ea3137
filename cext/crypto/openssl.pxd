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
    const char* OSSL_CIPHER_PARAM_AEAD_TAG
    const char* OSSL_KDF_PARAM_DIGEST
    const char* OSSL_KDF_PARAM_INFO
    const char* OSSL_KDF_PARAM_KEY
    const char* OSSL_MAC_PARAM_SIZE

cdef extern from "<openssl/crypto.h>":
    void OPENSSL_cleanse(void* secret, size_t size)

cdef extern from "<openssl/err.h>":
    void ERR_clear_error()

cdef extern from "<openssl/core_dispatch.h>":
    enum:
        OSSL_OP_CIPHER, OSSL_OP_MAC
        OSSL_FUNC_CIPHER_NEWCTX, OSSL_FUNC_CIPHER_ENCRYPT_INIT, OSSL_FUNC_CIPHER_DECRYPT_INIT, OSSL_FUNC_CIPHER_UPDATE
        OSSL_FUNC_CIPHER_FINAL, OSSL_FUNC_CIPHER_GET_CTX_PARAMS
        OSSL_FUNC_MAC_NEWCTX, OSSL_FUNC_MAC_FREECTX, OSSL_FUNC_MAC_INIT, OSSL_FUNC_MAC_UPDATE, OSSL_FUNC_MAC_FINAL
    ctypedef struct OSSL_DISPATCH:
        int function_id
        void (*function)()
    ctypedef struct OSSL_ALGORITHM:
        const char* algorithm_names
        const OSSL_DISPATCH* implementation

    ctypedef void* OSSL_FUNC_cipher_newctx_fn(void* provider)
    ctypedef int OSSL_FUNC_cipher_encrypt_init_fn(
        void* context, const uint8_t* key, size_t key_size, const uint8_t* nonce, size_t nonce_size,
        const OSSL_PARAM* options,
    )
    ctypedef int OSSL_FUNC_cipher_update_fn(
        void* context, uint8_t* out, size_t* written, size_t room, const uint8_t* data, size_t size
    )
    ctypedef int OSSL_FUNC_cipher_final_fn(void* context, uint8_t* out, size_t* written, size_t room)
    ctypedef int OSSL_FUNC_cipher_get_ctx_params_fn(void* context, OSSL_PARAM* wanted)

    ctypedef void* OSSL_FUNC_mac_newctx_fn(void* provider)
    ctypedef void OSSL_FUNC_mac_freectx_fn(void* context)
    ctypedef int OSSL_FUNC_mac_init_fn(void* context, const uint8_t* key, size_t size, const OSSL_PARAM* options)
    ctypedef int OSSL_FUNC_mac_update_fn(void* context, const uint8_t* data, size_t size)
    ctypedef int OSSL_FUNC_mac_final_fn(void* context, uint8_t* out, size_t* written, size_t room)

cdef extern from "<openssl/provider.h>":
    ctypedef struct OSSL_PROVIDER
    void* OSSL_PROVIDER_get0_provider_ctx(const OSSL_PROVIDER* provider)
    const OSSL_ALGORITHM* OSSL_PROVIDER_query_operation(const OSSL_PROVIDER* provider, int operation, int* is_brief)

cdef extern from "<openssl/evp.h>":
    ctypedef struct EVP_CIPHER
    EVP_CIPHER* EVP_CIPHER_fetch(void* library, const char* name, const char* properties)
    const OSSL_PROVIDER* EVP_CIPHER_get0_provider(const EVP_CIPHER* cipher)
    ctypedef struct EVP_MAC
    EVP_MAC* EVP_MAC_fetch(void* library, const char* name, const char* properties)
    const OSSL_PROVIDER* EVP_MAC_get0_provider(const EVP_MAC* mac)
    int EVP_EncodeBlock(uint8_t* base64, const uint8_t* data, int size)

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
