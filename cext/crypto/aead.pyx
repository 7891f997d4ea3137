"""AES-256-GCM, called from C. Through `cryptography`, a request's messages cost over twice as much."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..base.digest cimport load64
from . cimport openssl as ssl
from .provider cimport Algorithm, find_algorithm, function_of

cdef Algorithm gcm = find_algorithm(ssl.OSSL_OP_CIPHER, b"AES-256-GCM")
cdef ssl.OSSL_FUNC_cipher_newctx_fn* new_context
cdef ssl.OSSL_FUNC_cipher_encrypt_init_fn* start_sealing
cdef ssl.OSSL_FUNC_cipher_encrypt_init_fn* start_opening
cdef ssl.OSSL_FUNC_cipher_update_fn* update
cdef ssl.OSSL_FUNC_cipher_final_fn* finish
cdef ssl.OSSL_FUNC_cipher_get_ctx_params_fn* get_tag
new_context = <ssl.OSSL_FUNC_cipher_newctx_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_NEWCTX)
start_sealing = <ssl.OSSL_FUNC_cipher_encrypt_init_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_ENCRYPT_INIT)
start_opening = <ssl.OSSL_FUNC_cipher_encrypt_init_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_DECRYPT_INIT)
update = <ssl.OSSL_FUNC_cipher_update_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_UPDATE)
finish = <ssl.OSSL_FUNC_cipher_final_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_FINAL)
get_tag = <ssl.OSSL_FUNC_cipher_get_ctx_params_fn*>function_of(gcm, ssl.OSSL_FUNC_CIPHER_GET_CTX_PARAMS)

# A context keeps its key schedule, so there are two: tokens nearly always share a key, and so do a request's records.
cdef struct Slot:
    void* context
    CipherKey key
    bint is_keyed

cdef Slot[2] slots
cdef int latest = 0
slots[0].context, slots[1].context = new_context(gcm.provider), new_context(gcm.provider)
if slots[0].context == NULL or slots[1].context == NULL:
    raise MemoryError

cdef uint8_t[TAG_BYTES] tag
cdef ssl.OSSL_PARAM[2] with_tag
with_tag[0] = ssl.OSSL_PARAM_construct_octet_string(ssl.OSSL_CIPHER_PARAM_AEAD_TAG, tag, TAG_BYTES)
with_tag[1] = ssl.OSSL_PARAM_construct_end()


cdef inline bint holds(const Slot* slot, const CipherKey* key) noexcept:
    """In constant time."""
    cdef uint64_t difference = 0
    cdef int i
    for i in range(0, <int>KEY_BYTES, 8):
        difference |= load64(&slot.key.octets[i]) ^ load64(&key.octets[i])
    return slot.is_keyed and difference == 0


cdef bint run(
    bint is_sealing, const CipherKey* key, const uint8_t* nonce, Span associated, Span text, uint8_t* out
) except -1:
    """Unless it is sealing, whether `tag` is right."""
    global latest
    cdef size_t written
    cdef bint has_key = holds(&slots[latest], key)
    if not has_key:
        latest = 1 - latest
        has_key = holds(&slots[latest], key)
    cdef Slot* slot = &slots[latest]
    slot.key = key[0]
    cdef const uint8_t* new_key = NULL if has_key else &slot.key.octets[0]
    if is_sealing:
        slot.is_keyed = start_sealing(slot.context, new_key, KEY_BYTES, nonce, NONCE_BYTES, NULL)
    else:
        slot.is_keyed = start_opening(slot.context, new_key, KEY_BYTES, nonce, NONCE_BYTES, with_tag)
    if not (
        slot.is_keyed
        and update(slot.context, NULL, &written, associated.size, associated.data, associated.size)
        and update(slot.context, out, &written, text.size, text.data, text.size)
    ):
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    return finish(slot.context, out + text.size, &written, 0) == 1


cdef bint unseal(const CipherKey* key, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1:
    """Whether the message is authentic. `plain` has room for `sealed` less its tag, and is left blank if not."""
    cdef Py_ssize_t size = sealed.size - TAG_BYTES
    if size < 0:
        return False
    memcpy(tag, sealed.data + size, TAG_BYTES)
    if run(False, key, nonce, associated, Span(sealed.data, size), plain):
        return True
    memset(plain, 0, size)
    return False


cdef int seal(const CipherKey* key, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1:
    """`sealed` may be where `plain` is."""
    if not run(True, key, nonce, associated, plain, sealed) or not get_tag(slots[latest].context, with_tag):
        raise RuntimeError("OpenSSL refuses AES-256-GCM")
    memcpy(sealed + plain.size, tag, TAG_BYTES)
    return 0
