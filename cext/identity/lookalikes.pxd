from .relations cimport Relations
from .search cimport Search

cdef int relate_lookalikes(Relations relations, Search search) except -1
