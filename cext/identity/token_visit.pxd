from .resolution cimport Resolution


cdef int begin_token_visit(Resolution resolution) except -1
