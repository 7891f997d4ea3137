from libc.stdint cimport uint32_t, uint64_t

from ..base.visitor cimport Identity
from ..redis.commands cimport Store
from .update cimport Visit

cdef enum Attempt:
    IF_ALONE  # the reply is nil if there are other reservations
    IF_FIRST  # the reply is the winning reservation, or nil if this is it
    INSIST

cdef int build_reservation(
    Store store, uint32_t site, const Visit* visit, const Identity* identity, Attempt attempt
) except -1
cdef int drop_reservations(Store store, uint32_t site, const Visit* visit) except -1
cdef int remember_request(Store store, uint32_t site, uint64_t request, const Identity* identity) except -1
