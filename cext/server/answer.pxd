from libc.stdint cimport int64_t

from ..base.buffer cimport Buffer, Span
from ..events.result cimport Result
from ..identity.site cimport Site

cdef int update_date() except -1
cdef bytes dated(bytes response)
cdef int put_fraction(Buffer out, int64_t number, int64_t unit) except -1
cdef int put_result(Buffer out, Site site, Result result, Span token) except -1
cdef int put_status(Buffer out, int status, bytes origin) except -1
cdef int put_cookie(Buffer out, Site site, Span token) except -1
cdef int put_timing(Buffer out, const int64_t* stage_ns) except -1
cdef bytes finish_json(Buffer head, Span body)
cdef bytes refusal_response(object refusal, bytes origin)
cdef bytes overloaded_response(bytes origin)
cdef bytes deep_probes_response(bytes origin)
cdef bytes with_headers(bytes response, bytes lines)
cdef int add_related(Buffer out, Result result) except -1
