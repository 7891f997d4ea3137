from .relations cimport Relations
from .search cimport Search

cdef int relate_lookalikes(Relations relations, Search search, list profiles) except -1
