from .request cimport Decision


cdef bytes row_of(site, Decision decided)
