"""What a decision reads besides Redis."""

from collections.abc import Awaitable, Callable
from typing import Protocol

import msgspec

from tracio.decisions.keys import SiteKeys
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.mailboxes import DisposableDomains
from tracio.events.query.stored import Stored


class Sources(msgspec.Struct):
    """One process's."""

    lists: Matcher
    is_revoked: Callable[[SiteKeys, int], bool]  # of a storage
    disposable: DisposableDomains = DisposableDomains()


class Record(Protocol):
    """What only the admin process can do for a site's decisions, since it takes ClickHouse."""

    def load_event(self, event_id: str) -> Awaitable[Stored]: ...

    def await_restore(self) -> Awaitable[object]:
        """Returns when the site's markers may be whole, or waiting has become pointless."""

    def await_splits(self, visitor_id: str) -> Awaitable[object]: ...
