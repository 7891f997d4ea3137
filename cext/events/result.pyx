"""The result record. result.pxd lists its fields, all of which start as zero or empty."""

cimport cython

MATCHES = ("new", "token", "hardware", "software")  # the names of Match, from 1
RELATION_REASONS = ("twin", "same_machine", "copied_token", "candidate")  # and of a relation's Reason


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Result:
    pass


cdef Result new_result():
    cdef Result result = Result.__new__(Result)
    result.texts = Buffer.__new__(Buffer)
    return result
