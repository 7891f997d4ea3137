from .openssl cimport OSSL_DISPATCH

cdef struct Algorithm:
    void* provider  # its context
    const OSSL_DISPATCH* functions

cdef Algorithm find_algorithm(int operation, bytes name) except *
cdef void* function_of(Algorithm algorithm, int number) except NULL
