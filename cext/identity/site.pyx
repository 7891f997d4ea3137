"""A site's settings, in the form that requests use."""

cimport cython

from ..base.system cimport DAY_MS

import re
from hashlib import blake2b

cdef object LOOPBACK = re.compile(rb"https?://(([a-z0-9-]+\.)*localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?")


@cython.final
cdef class Site:
    def __init__(
        self, site, Store store not None, Model model not None, ErasedVisitors erased not None, int idle_days,
        sealer=None, own_origins=None,
    ):
        """`own_origins` are the server's, and are given for a site that only its own pages and loopback may use."""
        self.id = site.id
        self.public_key = site.public_key.encode()
        self.seed = int.from_bytes(blake2b(b"signals", key=site.hash_key, digest_size=8).digest(), "little")
        self.event_ids = EventIds(site.hash_key)
        self.threshold = site.threshold or model.threshold
        self.idle_ms = <int64_t>idle_days * DAY_MS
        self.hide_result = site.hide_result
        self.truncate_addresses = site.truncate_addresses
        self.keep_urls = site.keep_urls
        self.show_risk = site.show_risk
        self.deep_probes = site.deep_probes
        self.scorer = Scorer(site.points)
        self.event_lifetime_s = site.event_lifetime_s
        self.sealer = sealer
        self.store = store
        self.model = model
        self.erased = erased
        self.is_local = own_origins is not None
        self.origins = frozenset([origin.encode() for origin in own_origins or site.origins])
        self.wildcards = tuple([tuple(origin.split(b"*")) for origin in self.origins if b"*" in origin])
        if site.cookie_domain:
            self.cookie_prefix = f"tracio_{site.id:08x}=".encode()
            self.cookie_attributes = f"; Domain={site.cookie_domain}; Path=/; Secure; HttpOnly; SameSite=Lax".encode()

    cdef bint allows(self, bytes origin, bytes host) except -1:
        if self.is_local:
            return origin in self.origins or origin.partition(b"://")[2] == host or bool(LOOPBACK.fullmatch(origin))
        if not self.origins or origin in self.origins:
            return True
        for scheme, domain in self.wildcards:
            if origin.startswith(scheme) and origin.endswith(domain):
                return True
        return False
