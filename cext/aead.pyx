"""AES-256-GCM, called from C. Through `cryptography`, a request's four messages cost 2.5 times as much."""

from libc.string cimport memset

from .libcrypto cimport symbol

cdef enum:
    GET_TAG = 0x10
    SET_TAG = 0x11

ctypedef void* (*Make)() noexcept
ctypedef int (*Init)(void* context, void* cipher, void* engine, const uint8_t* key, const uint8_t* iv, int) noexcept
ctypedef int (*Update)(void* context, uint8_t* out, int* written, const uint8_t* data, int size) noexcept
ctypedef int (*Final)(void* context, uint8_t* out, int* written) noexcept
ctypedef int (*Control)(void* context, int command, int size, const uint8_t* data) noexcept

# A context keeps its key schedule, so there are two: tokens nearly always share a key, and so do a request's records.
cdef struct Slot:
    void* context
    CipherKey key
    bint is_keyed

cdef Init init = <Init>symbol("EVP_CipherInit_ex")
cdef Update update = <Update>symbol("EVP_CipherUpdate")
cdef Final final = <Final>symbol("EVP_CipherFinal_ex")
cdef Control control = <Control>symbol("EVP_CIPHER_CTX_ctrl")
cdef Slot[2] slots
cdef int latest = 0


cdef inline bint holds(const Slot* slot, const CipherKey* key) noexcept:
    """In constant time."""
    cdef uint8_t difference = 0
    cdef int i
    for i in range(KEY_BYTES):
        difference |= slot.key.octets[i] ^ key.octets[i]
    return slot.is_keyed and difference == 0


cdef void* start(const CipherKey* key, const uint8_t* nonce, Span associated, bint is_sealing) except NULL:
    global latest
    cdef int written
    cdef bint has_key = holds(&slots[latest], key)
    if not has_key:
        latest = 1 - latest
        has_key = holds(&slots[latest], key)
    cdef Slot* slot = &slots[latest]
    if slot.context == NULL:
        slot.context = (<Make>symbol("EVP_CIPHER_CTX_new"))()
        if slot.context == NULL:
            raise MemoryError
        init(slot.context, (<Make>symbol("EVP_aes_256_gcm"))(), NULL, NULL, NULL, is_sealing)
    slot.key = key[0]
    slot.is_keyed = init(slot.context, NULL, NULL, NULL if has_key else &slot.key.octets[0], nonce, is_sealing) == 1
    if not slot.is_keyed or update(slot.context, NULL, &written, associated.data, associated.size) != 1:
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    return slot.context


cdef bint unseal(const CipherKey* key, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1:
    """Whether the message is authentic. `plain` has room for `sealed` less its tag, and is left blank if not."""
    cdef int written, size = sealed.size - TAG_BYTES
    if size < 0:
        return False
    cdef void* context = start(key, nonce, associated, False)
    if (
        update(context, plain, &written, sealed.data, size) == 1
        and control(context, SET_TAG, TAG_BYTES, sealed.data + size) == 1
        and final(context, plain + size, &written) == 1
    ):
        return True
    memset(plain, 0, size)
    return False


cdef int seal(const CipherKey* key, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1:
    cdef int written
    cdef void* context = start(key, nonce, associated, True)
    if (
        update(context, sealed, &written, plain.data, plain.size) != 1
        or final(context, sealed + plain.size, &written) != 1
        or control(context, GET_TAG, TAG_BYTES, sealed + plain.size) != 1
    ):
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    return 0
