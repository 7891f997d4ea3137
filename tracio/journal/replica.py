"""Makes this host's journal and one Redis node's equal, a few steps at a time."""

import logging
import time

from tracio.clock import DAY_MS, now_ms
from tracio.config.nodes import Client
from tracio.journal import sorted_set, stream
from tracio.journal.entries import Entry, Kind
from tracio.journal.store import Journal
from tracio.logs import Throttle

log = logging.getLogger(__name__)

NEWEST_PAGES = 4
ENTRIES_PER_STEP = 4_000
FIRST_LOOK = 32  # members of the sorted set; what an older host has just added is among the newest
# A stream is written anew once most of it is outdated, and at this age, so that nothing deleted stays for ever.
MAX_OUTDATED = 10_000
MAX_STREAM_AGE_MS = 30 * DAY_MS
REPAIR_REST_S = 60.0


class Replica:
    """Belongs to one file of the journal, and is used by one thread at a time."""

    def __init__(self, journal: Journal, client: Client, name: str, *, is_private: bool) -> None:
        self._journal, self._client, self._name = journal, client, name
        self._is_private = is_private
        self.cursor: tuple[str, int] = journal.row("cursor", [name]) or ("", 0)  # as last saved
        self._pulled = self.cursor[0]  # the last page that was read or written
        self._pushed = self.cursor[1]  # up to this `seq`, the pages until then hold all of this host's entries
        self._seen = bytearray()  # for each later `seq`, whether they hold that too
        self._outdated_until = ""  # while the stream is written anew, its last old page
        self._newest: list[Entry | None] = []  # of the sorted set
        self._rank = 0  # how far down the sorted set has been searched
        self._strangers = self._strangers_met = 0  # its members that are no erasures
        self._search_after = 0.0
        self._refills = Throttle(REPAIR_REST_S)

    def exchange(self, deadline: float) -> bool:
        """Returns whether this host has all that the node has. Each part takes a step even after the deadline."""
        found = stream.survey(self._client, self._pulled)
        if self._pulled and not found.has_page:
            log.warning("a Redis node has lost part of the journal, and gets it again")
            self._pulled, self._pushed, self._seen, self._outdated_until = "", 0, bytearray(), ""
        has_pages = found.last == self._pulled or self._pull(deadline)
        if not has_pages:  # news must not wait behind the backlog
            self._journal.merge(stream.newest(self._client, NEWEST_PAGES))
        has_members = self._search_sorted_set(deadline if has_pages else 0)
        if has_pages and self._push(deadline):
            self._tidy(found)
            if self._is_private and has_members:
                sorted_set.drop(self._client)
        if self.cursor != (self._pulled, self._pushed):
            self._journal.record("set_cursor", self._name, self._pulled, self._pushed)
            self.cursor = self._pulled, self._pushed
        return has_pages and has_members

    def _pull(self, deadline: float) -> bool:
        while found := stream.read(self._client, self._pulled):
            last, entries = found
            if last == self._pulled:
                return True
            for seq in self._journal.merge(entries):
                if (offset := seq - self._pushed - 1) >= 0:
                    self._seen += bytes(max(offset + 1 - len(self._seen), 0))
                    self._seen[offset] = True
            self._pulled = last
            self._advance(self._pushed)
            if time.monotonic() > deadline:
                return stream.survey(self._client, last).last == last
        return False

    def _push(self, deadline: float) -> bool:
        """Appends only to a stream that it has read to the end, so hosts that refill a node share the work."""
        while rows := self._journal.since(self._pushed, ENTRIES_PER_STEP):
            unseen = {entry: seq for seq, entry in rows if not self._is_seen(seq)}
            for page in stream.pages(unseen):
                if not self._is_private:
                    sorted_set.add(self._client, page)
                page_id = stream.append(self._client, page, self._pulled)
                if page_id is None:
                    if time.monotonic() > deadline or not self._pull(deadline):
                        return False
                    break
                self._pulled = page_id
                self._advance(unseen[page[-1]])
            else:
                self._advance(rows[-1][0])
            if time.monotonic() > deadline:
                return False
        return True

    def _is_seen(self, seq: int) -> bool:
        offset = seq - self._pushed - 1
        return offset < len(self._seen) and bool(self._seen[offset])

    def _advance(self, seq: int) -> None:
        """To `seq`, and on over what the node is known to have."""
        done = max(seq - self._pushed, 0)
        gap = self._seen.find(0, done)
        done = gap if gap >= 0 else max(done, len(self._seen))
        self._pushed += done
        del self._seen[:done]

    def _tidy(self, found: stream.Survey) -> None:
        """The old pages go only once newer ones hold everything."""
        if self._outdated_until:
            if page_id := stream.append(self._client, [], self._pulled):
                stream.trim(self._client, f"{stream.position(self._outdated_until) + 1}-0")
                self._pulled, self._outdated_until = page_id, ""
            return
        is_old = bool(found.first) and found.first_at < now_ms() - MAX_STREAM_AGE_MS
        is_bloated = found.entries > 2 * self._journal.row("count")[0] + MAX_OUTDATED
        lacks_members = not self._is_private and self._surplus() < 0 and self._journal.since(self._pushed, 1) == []
        if (is_old or is_bloated or lacks_members) and self._refills.is_due():
            self._outdated_until, self._pushed, self._seen = self._pulled, 0, bytearray()

    def _search_sorted_set(self, deadline: float) -> bool:
        """Fetches what hosts of 0.1.0 have added, newest first, until the counts agree."""
        newest = sorted_set.read(self._client, 0, FIRST_LOOK)
        if newest != self._newest:  # whatever the counts say, since they mislead while either side catches up
            self._journal.merge(filter(None, newest))
            self._newest = newest
        while self._surplus() > 0 and time.monotonic() >= self._search_after:
            if not deadline:
                return False
            limit = min(max(self._rank, FIRST_LOOK), ENTRIES_PER_STEP)
            members = sorted_set.read(self._client, self._rank, limit)
            self._journal.merge(filter(None, members))
            self._rank += len(members)
            self._strangers_met += members.count(None)
            if len(members) < limit:
                if self._strangers_met > self._strangers:
                    log.warning("ignoring members that are no erasures", extra={"key": sorted_set.KEY})
                elif self._surplus() > 0:
                    self._search_after = time.monotonic() + REPAIR_REST_S
                self._strangers = self._strangers_met
                break
            if time.monotonic() > deadline:
                return self._surplus() <= 0
        self._rank = self._strangers_met = 0
        return True

    def _surplus(self) -> int:
        """How many more erasures the sorted set has than this host."""
        now = now_ms()
        ours: int = self._journal.row("count_kept", {"kind": Kind.ERASURE, "now": now})[0]
        return sorted_set.count(self._client, now) - self._strangers - ours
