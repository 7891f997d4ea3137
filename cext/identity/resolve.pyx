"""Chooses how a visit is resolved: by its token, or by a search."""

from ..base.visitor cimport Identity
from ..signals.hashing cimport Hashes, is_other_hardware
from .first_contact cimport begin_first_contact
from .site cimport Site
from .splits cimport was_split_on_request
from .token_visit cimport begin_token_visit


cdef int begin_resolving(Resolution resolution) except -1:
    """Call once the hardware tier is hashed. The first read leaves before the rest of the request has come."""
    cdef Site site = resolution.site
    cdef const Identity* identity = &resolution.token.identity
    cdef const Hashes* hashes = &resolution.visit.hashes
    if not resolution.has_token:
        return begin_first_contact(resolution)
    resolution.is_token_copied = is_other_hardware(resolution.token.hardware, hashes.hardware, hashes.former_model)
    if resolution.is_token_copied or (
        site.erased.holds(site.id, &identity.visitor) and not was_split_on_request(site, identity)
    ):
        return begin_first_contact(resolution)
    return begin_token_visit(resolution)
