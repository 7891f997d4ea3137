"""A visit against what its visitor and its network did before, as the resolver reports it."""

from libc.math cimport M_PI, acos, cos, sin
from libc.stdint cimport uint32_t, uint64_t

from ..base.limits cimport BUSY_DAY_VISITS, FASTEST_KM_PER_HOUR, LOCATION_ERROR_KM
from ..events.result cimport ADDRESS_BURST, NETWORK_BURST
from .findings cimport bit_of

from .table import Flag

cdef double EARTH_RADIUS_KM = 6371, HOUR_MS = 3_600_000, RADIAN = M_PI / 180

cdef uint32_t HIGH_ACTIVITY = Flag.HIGH_ACTIVITY
cdef uint64_t BUSY = bit_of("high_activity"), IMPOSSIBLE_TRAVEL = bit_of("impossible_travel")
cdef uint64_t FROM_BUSY_ADDRESS = bit_of("address_burst"), FROM_BUSY_NETWORK = bit_of("network_burst")


cdef bint has_come_too_fast(Result result) noexcept:
    cdef double here = result.latitude * RADIAN, there = result.earlier_latitude * RADIAN
    cdef double across = (result.longitude - result.earlier_longitude) * RADIAN
    cdef double km = EARTH_RADIUS_KM * acos(min(sin(here) * sin(there) + cos(here) * cos(there) * cos(across), 1))
    cdef double hours = max(result.timestamp - result.last_seen_at, 0) / HOUR_MS
    return km > LOCATION_ERROR_KM + result.accuracy_km + hours * FASTEST_KM_PER_HOUR


cdef void judge_activity(Result result) noexcept:
    if result.bursts & ADDRESS_BURST:
        result.found |= FROM_BUSY_ADDRESS
    if result.bursts & NETWORK_BURST:
        result.found |= FROM_BUSY_NETWORK
    if result.visits_today:
        result.measured |= HIGH_ACTIVITY
        result.found |= BUSY * (result.visits_today >= BUSY_DAY_VISITS)
    if (result.earlier_latitude or result.earlier_longitude) and has_come_too_fast(result):
        result.found |= IMPOSSIBLE_TRAVEL
