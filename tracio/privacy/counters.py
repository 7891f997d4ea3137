"""Takes the decisions of erased visitors and accounts out of the counters in Redis."""

from collections import defaultdict

from tracio._core.decisions.counters import Counters
from tracio._core.decisions.pairs import UNPAIR
from tracio.control.document import Control
from tracio.control.nodes import Client, Nodes
from tracio.decisions.past_counts import entries_since
from tracio.decisions.rules import rules_of
from tracio.events.query.scope import SiteEvents
from tracio.privacy.profiles import owners_of

PAGE = 5_000  # of decisions

_STAYING = ("address.", "network.")  # the built-in ones, or an abuser could clear them by having itself erased


def erase_counts(nodes: Nodes, control: Control, events: SiteEvents) -> None:
    """Of the site's erasures that ClickHouse has yet to purge, since only their decisions lead to the keys."""
    counters, owners = Counters(events.site, rules_of(events.site)), owners_of(nodes, control, events.site.id)
    for page in entries_since(lambda: events, counters, 0, PAGE, are_erased=True) if counters.names else ():
        by_client = defaultdict[Client, list[tuple[bytes, bytes, int]]](list)
        for entry, time_ms in (each for each in page if not each[0].counter.id.startswith(_STAYING)):
            for client in owners(entry.key):
                by_client[client].append((entry.key, entry.member, time_ms))
        for client, own in by_client.items():
            writes = client.pipeline(transaction=False)
            for each in own:
                writes.execute_command("EVAL", UNPAIR, 1, *each)
            writes.execute()
