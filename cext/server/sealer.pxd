cimport cython
from libc.stdint cimport int64_t

from ..base.buffer cimport Buffer
from ..crypto.aead cimport CipherKey
from ..events.event_id cimport EventIds
from ..events.result cimport Result
from .event_json cimport EventJson


@cython.final
cdef class Sealer:
    cdef EventJson json
    cdef CipherKey old_key, new_key
    cdef int64_t switch_ms

    cdef int add_to(self, Buffer answer, Result result, EventIds ids) except -1
