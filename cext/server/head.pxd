cimport cython

from ..risk.headers cimport Headers


# The parts of a request's head that matter. A connection reuses one.
@cython.final
cdef class Head:
    cdef bytes method
    cdef bytes target
    cdef bytes host
    cdef bytes origin
    cdef bytes cookies
    cdef Headers sender
    cdef dict signature_headers  # by their names in lower case; None if there are none
    cdef bytes content_type
    cdef bytes forwarded_name  # of the header in which proxies name the client, in lower case
    cdef bytes forwarded
    cdef bytes tls_name  # of the header in which they describe the handshake; empty if there is none
    cdef bytes if_none_match
    cdef bytes accept_encoding
    cdef long long content_length
    cdef bint is_chunked
    cdef bint expects_continue
    cdef bint names_connection
    cdef int hosts
    cdef int headers
    cdef Py_ssize_t size

    cdef void clear(self) noexcept
    cdef int add_header(self, bytes name, bytes value) except -1
    cdef dict signable_headers(self)
    cdef int _add_signature_header(self, str name, bytes value) except -1
