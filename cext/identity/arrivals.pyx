"""The latest new visitors of each network, as a time and a hash of the address, so that a burst of them shows."""

from libc.stdint cimport int64_t, uint32_t

from ..base.buffer cimport Cursor, remaining, take_int
from ..base.limits cimport ADDRESS_BURST_VISITORS, BURST_WINDOW_S, NETWORK_BURST_VISITORS
from ..events.result cimport ADDRESS_BURST, NETWORK_BURST
from ..redis.keys cimport ARRIVALS_KEY, hashed_key
from ..redis.replies cimport cursor_in

from ..redis.commands import load_script

cdef bytes ARRIVE = load_script("tracio._core.identity", "arrive.lua")


cdef Key arrivals_key(Site site, const Visit* visit) noexcept:
    return hashed_key(ARRIVALS_KEY, site.id, visit.hashes.network)


cdef int build_arrival(Site site, const Visit* visit, bint is_first) except -1:
    """If it was taken for the first and is not, the reply is nil, and it must be sent again."""
    cdef Key key = arrivals_key(site, visit)
    cdef uint32_t[2] arrival = [visit.now_ms // 1000, visit.hashes.subscriber]
    if is_first:
        site.store.begin("SET", &key, 4)
        site.store.argument(arrival, sizeof(arrival))
        site.store.word("NX")
        site.store.word("EX")
        return site.store.integer(BURST_WINDOW_S)
    site.store.begin_script(ARRIVE, &key, 3)
    site.store.argument(arrival, sizeof(arrival))
    site.store.integer(NETWORK_BURST_VISITORS * sizeof(arrival))
    return site.store.integer(BURST_WINDOW_S)


cdef uint8_t bursts_in(object reply, const Visit* visit) except? 255:
    """A node that cannot count does not fail the visit."""
    if type(reply) is not bytes:
        return 0
    cdef Cursor cursor = cursor_in(reply)
    cdef int in_network = 0, at_address = 0
    while remaining(&cursor) and <int64_t>take_int(&cursor, 4) > visit.now_ms // 1000 - BURST_WINDOW_S:
        in_network += 1
        at_address += take_int(&cursor, 4) == visit.hashes.subscriber
    return (
        ADDRESS_BURST * (at_address >= ADDRESS_BURST_VISITORS) | NETWORK_BURST * (in_network >= NETWORK_BURST_VISITORS)
    )
