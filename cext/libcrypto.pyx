"""OpenSSL's libcrypto, for the two primitives that are too hot to reach through Python objects.

The library is the one that Python's own `ssl` and `hashlib` use. It is opened at run time, so that building needs
no OpenSSL headers and one build runs on any OpenSSL.
"""

from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym

import hashlib  # no-cython-lint: loads the library, wherever this Python keeps it

cdef void* library = dlopen("libcrypto.so.3", RTLD_NOW) or dlopen("libcrypto.so.1.1", RTLD_NOW)


cdef void* symbol(const char* name) except NULL:
    cdef void* found = dlsym(library, name)  # with no library, this searches the interpreter itself
    if found == NULL:
        raise ImportError("tracio needs OpenSSL's libcrypto; run `sudo apt-get install libssl3`")
    return found
