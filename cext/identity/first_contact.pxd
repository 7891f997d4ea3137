from .resolution cimport Resolution


cdef int begin_first_contact(Resolution resolution) except -1
