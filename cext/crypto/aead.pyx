"""AES-256-GCM, called from C. Through `cryptography`, a request's four messages cost 2.5 times as much."""

from libc.string cimport memset

from .openssl cimport (
    EVP_CIPHER_CTX, EVP_CTRL_AEAD_GET_TAG, EVP_CTRL_AEAD_SET_TAG, EVP_aes_256_gcm, EVP_CIPHER_CTX_ctrl,
    EVP_CIPHER_CTX_new, EVP_CipherFinal_ex, EVP_CipherInit_ex2, EVP_CipherUpdate,
)

# A context keeps its key schedule, so there are two: tokens nearly always share a key, and so do a request's records.
cdef struct Slot:
    EVP_CIPHER_CTX* context
    CipherKey key
    bint is_keyed

cdef Slot[2] slots
cdef int latest = 0


cdef inline bint holds(const Slot* slot, const CipherKey* key) noexcept:
    """In constant time."""
    cdef uint8_t difference = 0
    cdef int i
    for i in range(KEY_BYTES):
        difference |= slot.key.octets[i] ^ key.octets[i]
    return slot.is_keyed and difference == 0


cdef EVP_CIPHER_CTX* start(const CipherKey* key, const uint8_t* nonce, Span associated, bint is_sealing) except NULL:
    global latest
    cdef int written
    cdef bint has_key = holds(&slots[latest], key)
    if not has_key:
        latest = 1 - latest
        has_key = holds(&slots[latest], key)
    cdef Slot* slot = &slots[latest]
    if slot.context == NULL:
        slot.context = EVP_CIPHER_CTX_new()
        if slot.context == NULL:
            raise MemoryError
        EVP_CipherInit_ex2(slot.context, EVP_aes_256_gcm(), NULL, NULL, is_sealing, NULL)
    slot.key = key[0]
    cdef const uint8_t* new_key = NULL if has_key else &slot.key.octets[0]
    slot.is_keyed = EVP_CipherInit_ex2(slot.context, NULL, new_key, nonce, is_sealing, NULL) == 1
    if not slot.is_keyed or EVP_CipherUpdate(slot.context, NULL, &written, associated.data, associated.size) != 1:
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    return slot.context


cdef bint unseal(const CipherKey* key, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1:
    """Whether the message is authentic. `plain` has room for `sealed` less its tag, and is left blank if not."""
    cdef int written, size = sealed.size - TAG_BYTES
    if size < 0:
        return False
    cdef EVP_CIPHER_CTX* context = start(key, nonce, associated, False)
    if (
        EVP_CipherUpdate(context, plain, &written, sealed.data, size) == 1
        and EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, <void*>(sealed.data + size)) == 1
        and EVP_CipherFinal_ex(context, plain + size, &written) == 1
    ):
        return True
    memset(plain, 0, size)
    return False


cdef int seal(const CipherKey* key, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1:
    cdef int written
    cdef EVP_CIPHER_CTX* context = start(key, nonce, associated, True)
    if (
        EVP_CipherUpdate(context, sealed, &written, plain.data, plain.size) != 1
        or EVP_CipherFinal_ex(context, sealed + plain.size, &written) != 1
        or EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, sealed + plain.size) != 1
    ):
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    return 0
