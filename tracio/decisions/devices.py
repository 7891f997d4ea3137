"""Revoked devices. A device is a browser storage, and workers give each holder of a revoked one a fresh one."""

from tracio._core.identity.storages import revocation_key
from tracio.control.document import Site
from tracio.events.query.scope import ids_of
from tracio.stores.journal.follower import Follower


def device_id(site: Site, storage: int) -> str:
    """Also the key of its revocation in the journal."""
    return revocation_key(ids_of(site.hash_key), storage)


def is_revoked(journal: Follower, site: Site, storage: int) -> bool:
    return journal.erased.has(site.id, device_id(site, storage))
