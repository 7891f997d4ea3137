from libc.stdint cimport uint64_t

from ..base.buffer cimport Span
from .fields cimport Signals

cdef void find_hidden(Signals* signals, uint64_t seed, Span languages, Span fonts) noexcept
