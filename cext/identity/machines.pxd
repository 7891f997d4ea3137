from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.visitor cimport VisitorId
from ..redis.keys cimport Key
from ..signals.normalize cimport Normalizer
from .profile cimport Profile
from .records cimport Found, Head
from .relations cimport Relations
from .site cimport Site
from .update cimport Update, Visit

# What every browser of one computer says alike. It is stored as it is. 0 is unknown.
cdef packed struct Machine:
    Head head
    uint16_t system, engine, browser
    uint16_t gpu_maker, gpu, cores, memory, touch, architecture, os_version
    uint16_t width, height, timezone, fonts, font_count
    uint64_t font_sketch
    uint16_t real_fonts  # on Linux: those for which no engine takes a substitute

cdef bint is_computer(const Visit* visit) noexcept
cdef Key machines_key(Site site, uint32_t subscriber) noexcept
cdef Found relate_machine(
    Relations relations, Normalizer normalizer, const Visit* visit, const VisitorId* visitor, object reply
) except *
cdef int leave_address(Site site, const VisitorId* visitor, uint32_t subscriber) except -1
cdef int follow_machine(
    Site site, Normalizer normalizer, const Visit* visit, const Update* update, const Profile* before,
    const Profile* after,
) except -1
