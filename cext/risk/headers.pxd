cimport cython

from ..signals.normalize cimport Normalizer


# The headers in which a request says who sent it. Each is None if it is absent.
@cython.final
cdef class Headers:
    cdef bytes user_agent
    cdef bytes accept_language
    cdef bytes brands  # Sec-CH-UA
    cdef bytes platform  # Sec-CH-UA-Platform
    cdef bytes tls  # a trusted proxy's description of the handshake
    cdef bint has_origin


cdef void judge_headers(Headers headers, Normalizer normalizer) noexcept
