from ..signals.fields cimport System
from ..signals.normalize cimport Normalizer

# Systems that an honest browser may name for each other, as a phone does when it asks for desktop sites.
cdef enum Family:
    OTHER_FAMILY, MICROSOFT, APPLE, UNIX

cdef Family family_of(System system) noexcept
cdef void judge_signals(Normalizer normalizer) noexcept
