"""AES-256-GCM, one call per message: incremental decryption would yield plaintext before the tag is checked."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from .buffer cimport Span

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


@cython.final
cdef class Cipher:
    cdef bint open(self, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1:
        """Whether the message is authentic. `plain` has room for `sealed` less its tag."""
        cdef bytes opened
        try:
            opened = self.gcm.decrypt(nonce[:NONCE_BYTES], sealed.data[:sealed.size], associated.data[:associated.size])
        except InvalidTag:
            return False
        memcpy(plain, <const char*>opened, len(opened))
        return True

    cdef int seal(self, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1:
        cdef bytes result = self.gcm.encrypt(
            nonce[:NONCE_BYTES], plain.data[:plain.size], associated.data[:associated.size]
        )
        memcpy(sealed, <const char*>result, len(result))
        return 0


cdef Cipher cipher_for(const uint8_t* key):
    cdef Cipher cipher = Cipher.__new__(Cipher)
    cipher.gcm = AESGCM(key[:KEY_BYTES])
    return cipher
