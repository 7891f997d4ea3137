"""A site's settings, in the form that requests use."""

cimport cython
from libc.string cimport memcpy

from .system cimport DAY_MS

from hashlib import blake2b


cdef bytes derive(bytes hash_key, bytes purpose, int size):
    return blake2b(purpose, key=hash_key, digest_size=size).digest()


cdef EventKeys event_keys(bytes hash_key) except *:
    cdef EventKeys keys
    derived = derive(hash_key, b"event IDs", sizeof(EventKeys))
    memcpy(&keys, <const char*>derived, sizeof(EventKeys))
    return keys


@cython.final
cdef class Site:
    def __init__(self, site, Store store not None, Model model not None, ErasedVisitors erased not None, int idle_days):
        """`site` is a tracio.config.control.Site."""
        self.id = site.id
        self.public_key = site.public_key.encode()
        self.seed = int.from_bytes(derive(site.hash_key, b"signals", 8), "little")
        self.event_keys = event_keys(site.hash_key)
        self.threshold = site.threshold or model.threshold
        self.idle_ms = <int64_t>idle_days * DAY_MS
        self.hide_result = site.hide_result
        self.truncate_addresses = site.truncate_addresses
        self.store = store
        self.model = model
        self.erased = erased
        self.origins = frozenset([origin.encode() for origin in site.origins])
        self.wildcards = tuple([tuple(origin.split(b"*")) for origin in self.origins if b"*" in origin])
        if site.cookie_domain:
            self.cookie_prefix = f"tracio_{site.id:08x}=".encode()
            self.cookie_attributes = f"; Domain={site.cookie_domain}; Path=/; Secure; HttpOnly; SameSite=Lax".encode()

    cdef bint allows(self, bytes origin) except -1:
        if not self.origins or origin in self.origins:
            return True
        for scheme, domain in self.wildcards:
            if origin.startswith(scheme) and origin.endswith(domain):
                return True
        return False
