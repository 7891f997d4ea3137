from libc.stdint cimport uint8_t

cdef Py_ssize_t mask_in_place(uint8_t* url, Py_ssize_t size) noexcept
