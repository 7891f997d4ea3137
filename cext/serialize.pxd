from libc.stdint cimport int64_t, uint32_t

from .buffer cimport Buffer, Span
from .resolve cimport Resolution
from .site cimport Site

cdef int put_result(Buffer out, Resolution resolution, uint32_t suffix, Span token) except -1
cdef int put_status(Buffer out, int status, bytes origin) except -1
cdef int put_cookie(Buffer out, Site site, Span token) except -1
cdef int put_timing(Buffer out, const int64_t* stage_ns) except -1
cdef bytes finish_json(Buffer head, Span body)
cdef bytes refusal_response(object refusal, bytes origin)
