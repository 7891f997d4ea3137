"""The server's keys: agreement on a first contact, and the token that spares every later visit its cost.

A token is a version, a key ID, a nonce, and then the fields of `Token` sealed with AES-256-GCM.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from ..base.buffer cimport (
    Buffer, Cursor, Span, cursor_over, put, put_int, remaining, reserve, take, take_int, take_into,
)
from ..base.limits cimport MAX_CREDENTIAL_BYTES, TOKEN_LIFETIME_DAYS
from ..base.system cimport DAY_MS, fill_random
from ..base.visitor cimport CERTAIN, NEW_MATCH, SOFTWARE_MATCH, VISITOR_BYTES, Identity, Match
from .aead cimport KEY_BYTES, NONCE_BYTES, TAG_BYTES, as_key, seal, unseal
from .agreement cimport AgreementKey

from ..base.errors import Refusal

cdef enum:
    TOKEN_VERSION = 1
    PREFIX_BYTES = 5

cdef Buffer fields = Buffer()


cdef str token_fault(Span sealed):
    if sealed.size and sealed.data[0] > TOKEN_VERSION:
        return f"the token has format {sealed.data[0]}, from a newer release of tracio"
    return "the token is unreadable, expired or another site's"


cdef int put_identity(Buffer out, const Identity* identity) except -1:
    put(out, identity.visitor.text, VISITOR_BYTES)
    put_int(out, identity.first_seen_ms, 6)
    put_int(out, identity.lineage, 8)
    put_int(out, identity.confidence, 2)
    return put_int(out, identity.joined, 1)


cdef Identity take_identity(Cursor* cursor) noexcept:
    cdef Identity identity
    memset(&identity, 0, sizeof(Identity))
    take_into(cursor, identity.visitor.text, VISITOR_BYTES)
    identity.first_seen_ms = take_int(cursor, 6)
    identity.lineage = take_int(cursor, 8)
    identity.confidence = min(<int>take_int(cursor, 2), CERTAIN)
    cdef int joined = take_int(cursor, 1)
    identity.joined = <Match>joined if NEW_MATCH <= joined <= SOFTWARE_MATCH else NEW_MATCH
    return identity


@cython.final
cdef class Keyring:
    def __init__(self, keys):
        """The last of the keys is the current one."""
        self.current = keys[len(keys) - 1].id
        self.token_keys = {key.id: key.token_key for key in keys}
        self.agreement_keys = {key.id: AgreementKey(key.agreement_key, key.public_point()) for key in keys}

    cdef int agree(self, uint32_t key_id, bytes site_key, Span client_point, CipherKey* key) except -1:
        cdef AgreementKey ours = self.agreement_keys.get(key_id)
        if ours is None:
            raise Refusal(409, "key_unknown", "the envelope names an unknown server key; fetch /v1/keys again")
        key[0] = ours.agree(site_key, client_point)
        return 0

    cdef bint open_token(self, Span sealed, uint32_t site, int64_t now_ms, Token* token) except -1:
        """Whether `sealed` is an unexpired token of this site."""
        cdef uint8_t[MAX_CREDENTIAL_BYTES] plain
        cdef Cursor cursor = cursor_over(sealed)
        cdef int version = take_int(&cursor, 1)
        token.key_id = take_int(&cursor, 4)
        cdef const uint8_t* nonce = take(&cursor, NONCE_BYTES)
        cdef Span body = Span(cursor.at, remaining(&cursor))
        cdef bytes key = self.token_keys.get(token.key_id)
        if version != TOKEN_VERSION or key is None or nonce == NULL or body.size > MAX_CREDENTIAL_BYTES:
            return False
        if not unseal(as_key(key), nonce, Span(sealed.data, PREFIX_BYTES), body, plain):
            return False
        cursor = cursor_over(Span(&plain[0], body.size - TAG_BYTES))
        token.site = take_int(&cursor, 4)
        token.identity = take_identity(&cursor)
        token.issued_ms = take_int(&cursor, 6)
        take_into(&cursor, token.hardware, sizeof(token.hardware))
        take_into(&cursor, &token.key, KEY_BYTES)
        return token.site == site and (now_ms - token.issued_ms) // DAY_MS < TOKEN_LIFETIME_DAYS

    cdef int seal_token(self, const Token* token, Buffer out) except -1:
        cdef uint8_t[NONCE_BYTES] nonce
        fill_random(nonce, NONCE_BYTES)
        fields.size = 0
        put_int(fields, token.site, 4)
        put_identity(fields, &token.identity)
        put_int(fields, token.issued_ms, 6)
        put(fields, token.hardware, sizeof(token.hardware))
        put(fields, &token.key, KEY_BYTES)

        cdef Py_ssize_t start = out.size
        put_int(out, TOKEN_VERSION, 1)
        put_int(out, self.current, 4)
        put(out, nonce, NONCE_BYTES)
        cdef uint8_t* body = reserve(out, fields.size + TAG_BYTES)
        cdef const CipherKey* key = as_key(self.token_keys[self.current])
        return seal(key, nonce, Span(out.data + start, PREFIX_BYTES), Span(fields.data, fields.size), body)
