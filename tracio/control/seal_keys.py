"""A site's seal keys. Backends hold them too, so a new one is known for a while before it is used."""

import secrets

from tracio.base.clock import now_ms
from tracio.control.document import SealKey, Site
from tracio.control.sites import overlap_end


def seal_keys_of(site: Site) -> list[SealKey]:
    """The key in use, if any, and then a key that is yet to start."""
    keys = site.seal_keys
    return keys[-1:] if keys and keys[-1].starts_at <= now_ms() else keys


def add_seal_key(site: Site, overlap_hours: float) -> SealKey:
    """A site's first key starts at once. A later one starts after the overlap, and replaces any that still waits."""
    end, in_use = overlap_end(overlap_hours), seal_keys_of(site)[:1]
    new = SealKey(secrets.token_bytes(32), end if in_use else now_ms())
    site.seal_keys = [*in_use, new] if overlap_hours else [new]
    return new
