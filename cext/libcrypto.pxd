cdef void* symbol(const char* name) except NULL
