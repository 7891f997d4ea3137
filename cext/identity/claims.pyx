"""Claims: how first contacts of one browser that race each other come to share an ID.

A source can miss its deadline in one tab and not in the next, so their signals need not be equal. Hence one key holds
the recent claims of all browsers with one user agent at one address, and claim.lua picks among them.
"""

from ..base.buffer cimport Buffer, put, put_int
from ..base.limits cimport CLAIM_WINDOW_MS, FIRST_CONTACT_WINDOW_S, MAX_CLAIMS
from ..crypto.token cimport put_identity
from ..redis.keys cimport CLAIM_KEY, REQUEST_KEY, Key, hashed_key
from ..signals.fields cimport signal_count

from ..redis.commands import load_script

cdef bytes CLAIM = load_script("tracio._core.identity", "claim.lua")
cdef Buffer claim = Buffer()


cdef Key key_of(uint32_t site, const Visit* visit) noexcept:
    return hashed_key(CLAIM_KEY, site, visit.hashes.browser_here)


cdef int build_claim(
    Store store, uint32_t site, const Visit* visit, const Identity* identity, Attempt attempt
) except -1:
    cdef Key key = key_of(site, visit)
    claim.size = 0
    put_identity(claim, identity)
    put_int(claim, visit.now_ms, 6)
    put_int(claim, visit.hashes.everything, 8)
    put(claim, visit.hashes.traits.mark, 2 * signal_count)
    if attempt == IF_ALONE:
        store.begin("SET", &key, 4)
        store.argument(claim.data, claim.size)
        store.word("PX")
        store.integer(CLAIM_WINDOW_MS)
        return store.word("NX")
    store.begin_script(CLAIM, &key, 4)
    store.argument(claim.data, claim.size)
    store.integer(CLAIM_WINDOW_MS)
    store.integer(MAX_CLAIMS)
    return store.integer(attempt == INSIST)


cdef int drop_claims(Store store, uint32_t site, const Visit* visit) except -1:
    cdef Key key = key_of(site, visit)
    store.begin("DEL", &key, 0)
    return store.write(None, 0)


cdef int remember_request(Store store, uint32_t site, uint64_t request, const Identity* identity) except -1:
    """A first contact's outcome, so that a copy of it is recognised."""
    if not request:
        return 0
    claim.size = 0
    put_identity(claim, identity)
    cdef Key key = hashed_key(REQUEST_KEY, site, request)
    store.begin("SET", &key, 3)
    store.argument(claim.data, claim.size)
    store.word("EX")
    store.integer(FIRST_CONTACT_WINDOW_S)
    return store.write(None, 0)
