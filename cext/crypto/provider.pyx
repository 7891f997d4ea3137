"""An algorithm's own functions, as provider-cipher(7) and provider-mac(7) describe them.

OpenSSL's EVP calls lead to the same ones, but look sizes up by name on the way, which is a third of a short message's
cost. OpenSSL still chooses the provider, so its configuration holds.
"""

from . cimport openssl as ssl


cdef const ssl.OSSL_PROVIDER* provider_of(int operation, const char* name) noexcept:
    """What is fetched is never freed, which keeps the provider loaded."""
    if operation == ssl.OSSL_OP_CIPHER:
        cipher = ssl.EVP_CIPHER_fetch(NULL, name, NULL)
        return ssl.EVP_CIPHER_get0_provider(cipher) if cipher != NULL else NULL
    mac = ssl.EVP_MAC_fetch(NULL, name, NULL)
    return ssl.EVP_MAC_get0_provider(mac) if mac != NULL else NULL


cdef Algorithm find_algorithm(int operation, bytes name) except *:
    cdef const ssl.OSSL_PROVIDER* provider = provider_of(operation, name)
    cdef const ssl.OSSL_ALGORITHM* offered = NULL
    cdef int is_brief
    if provider != NULL:
        offered = ssl.OSSL_PROVIDER_query_operation(provider, operation, &is_brief)
    while offered != NULL and offered.algorithm_names != NULL:
        if name in (<bytes>offered.algorithm_names).upper().split(b":"):
            return Algorithm(ssl.OSSL_PROVIDER_get0_provider_ctx(provider), offered.implementation)
        offered += 1
    raise ImportError(f"OpenSSL refuses {name.decode()}")


cdef void* function_of(Algorithm algorithm, int number) except NULL:
    cdef const OSSL_DISPATCH* entry = algorithm.functions
    while entry.function_id != number:
        if not entry.function_id:
            raise ImportError(f"OpenSSL's provider lacks its function {number}")
        entry += 1
    return <void*>entry.function
