"""The result record. Its fields, most of which table.py lists, start as zero or empty."""

cimport cython

RELATION_REASONS = ("twin", "same_machine", "copied_token", "candidate")  # the names of a relation's Reason

cdef enum:
    MAX_SPARE = 256
    MAX_SPARE_BYTES = 8192

cdef list spare_texts = []  # of results that are gone, which have already grown to a usual size


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Result:
    def __dealloc__(self):
        if self.texts is not None and self.texts.capacity <= MAX_SPARE_BYTES and len(spare_texts) < MAX_SPARE:
            self.texts.size = 0
            spare_texts.append(self.texts)


cdef Result new_result():
    cdef Result result = Result.__new__(Result)
    result.texts = spare_texts.pop() if spare_texts else Buffer.__new__(Buffer)
    return result
