"""A site's settings, in the form that requests use."""

cimport cython

from ..base.system cimport DAY_MS

from hashlib import blake2b


@cython.final
cdef class Site:
    def __init__(
        self, site, Store store not None, Model model not None, ErasedVisitors erased not None, int idle_days,
        sealer=None,
    ):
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
