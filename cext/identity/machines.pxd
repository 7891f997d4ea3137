from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.visitor cimport VisitorId
from ..redis.commands cimport Waiter
from ..signals.normalize cimport Normalizer
from .profile cimport Profile
from .relations cimport Relations
from .site cimport Site
from .update cimport Update, Visit

# What every browser of one computer says alike. It is stored as it is, so it only grows at its end. 0 is unknown.
cdef packed struct Machine:
    uint32_t seen_s
    uint16_t system, engine, browser
    uint16_t gpu_maker, gpu, cores, memory, touch, architecture, os_version
    uint16_t width, height, timezone, fonts, font_count
    uint64_t font_sketch
    uint16_t real_fonts  # on Linux: those for which no engine takes a substitute

cdef bint is_computer(const Visit* visit) noexcept
cdef int read_machines(Site site, const Visit* visit, Waiter waiter, int tag) except -1
cdef int relate_machine(
    Relations relations, Normalizer normalizer, const Visit* visit, const VisitorId* visitor, object reply
) except -1
cdef int follow_machine(
    Site site, Normalizer normalizer, const Visit* visit, const Update* update, const Profile* before,
    const Profile* after,
) except -1
