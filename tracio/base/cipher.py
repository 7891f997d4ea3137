"""AES-GCM with a random nonce, which goes before the ciphertext."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_BYTES = 12


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(key)

    def seal(self, data: bytes, context: bytes = b"") -> bytes:
        """`context` is not stored, and opening takes the same."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, data, context)

    def open(self, sealed: bytes, context: bytes = b"") -> bytes:
        """Raises InvalidTag for another key or context, and for any damage."""
        if len(sealed) < NONCE_BYTES:
            raise InvalidTag
        return self._aes.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], context)
