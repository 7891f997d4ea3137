from .resolution cimport Resolution


cdef int begin_resolving(Resolution resolution) except -1
