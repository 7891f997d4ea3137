from ..base.buffer cimport Buffer
from .result cimport Result

cdef int put_row(Buffer out, Result result) except -1
