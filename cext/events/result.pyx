"""The result record. Its fields, most of which table.py lists, start as zero or empty."""

cimport cython

RELATION_REASONS = ("twin", "same_machine", "copied_token", "candidate")  # the names of a relation's Reason


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Result:
    pass


cdef Result new_result():
    cdef Result result = Result.__new__(Result)
    result.texts = Buffer.__new__(Buffer)
    return result
