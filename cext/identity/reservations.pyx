"""Reservations: how first contacts of one browser that race each other come to share an ID.

A source can miss its deadline in one tab and not in the next, so their signals need not be equal. Hence one key holds
the recent reservations of all browsers with one user agent at one address, and reserve.lua picks among them.
"""

from ..base.buffer cimport Buffer, put, put_int
from ..base.limits cimport FIRST_CONTACT_WINDOW_S, MAX_RESERVATIONS, RESERVATION_MS
from ..crypto.token cimport put_identity
from ..redis.keys cimport REQUEST_KEY, RESERVATION_KEY, Key, hashed_key
from ..signals.fields cimport signal_count

from ..redis.commands import load_script

cdef bytes RESERVE = load_script("tracio._core.identity", "reserve.lua")
cdef Buffer reservation = Buffer()


cdef Key key_of(uint32_t site, const Visit* visit) noexcept:
    return hashed_key(RESERVATION_KEY, site, visit.hashes.browser_here)


cdef int build_reservation(
    Store store, uint32_t site, const Visit* visit, const Identity* identity, Attempt attempt
) except -1:
    cdef Key key = key_of(site, visit)
    reservation.size = 0
    put_identity(reservation, identity)
    put_int(reservation, visit.now_ms, 6)
    put_int(reservation, visit.hashes.everything, 8)
    put(reservation, visit.hashes.traits.mark, 2 * signal_count)
    if attempt == IF_ALONE:
        store.begin("SET", &key, 4)
        store.argument(reservation.data, reservation.size)
        store.word("PX")
        store.integer(RESERVATION_MS)
        return store.word("NX")
    store.begin_script(RESERVE, &key, 4)
    store.argument(reservation.data, reservation.size)
    store.integer(RESERVATION_MS)
    store.integer(MAX_RESERVATIONS)
    return store.integer(attempt == INSIST)


cdef int drop_reservations(Store store, uint32_t site, const Visit* visit) except -1:
    cdef Key key = key_of(site, visit)
    store.begin("DEL", &key, 0)
    return store.write(None, 0)


cdef int remember_request(Store store, uint32_t site, uint64_t request, const Identity* identity) except -1:
    """A first contact's outcome, so that a copy of it is recognised."""
    if not request:
        return 0
    reservation.size = 0
    put_identity(reservation, identity)
    cdef Key key = hashed_key(REQUEST_KEY, site, request)
    store.begin("SET", &key, 3)
    store.argument(reservation.data, reservation.size)
    store.word("EX")
    store.integer(FIRST_CONTACT_WINDOW_S)
    return store.write(None, 0)
