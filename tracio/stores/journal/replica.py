"""Makes this host's journal and one Redis node's equal, a few steps at a time."""

import logging
import time

from tracio.base.clock import DAY_MS, now_ms
from tracio.base.logs import Throttle
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import Stream, Survey, pages, position

log = logging.getLogger(__name__)

NEWEST_PAGES = 4
ENTRIES_PER_STEP = 4_000
# A stream is written anew once most of it is outdated, and at this age, so that nothing deleted stays for ever.
MAX_OUTDATED = 10_000
MAX_STREAM_AGE_MS = 30 * DAY_MS
REPAIR_REST_S = 60.0


class Replica:
    """Belongs to one file of the journal, and is used by one thread at a time."""

    def __init__(self, journal: Journal, stream: Stream, name: str) -> None:
        self._journal, self._stream, self._name = journal, stream, name
        self.cursor: tuple[str, int] = journal.row("cursor", [name]) or ("", 0)  # as last saved
        self._pulled = self.cursor[0]  # the last page that was read or written
        self._pushed = self.cursor[1]  # up to this `seq`, the pages until then hold all of this host's entries
        self._seen = bytearray()  # for each later `seq`, whether they hold that too
        self._outdated_until = ""  # while the stream is written anew, its last old page
        self._refills = Throttle(REPAIR_REST_S)

    def exchange(self, deadline: float) -> bool:
        """Returns whether this host has all that the node has. Each part takes a step even after the deadline."""
        found = self._stream.survey(self._pulled)
        if self._pulled and not found.has_page:
            log.warning("a Redis node has lost part of the journal, and gets it again")
            self._pulled, self._pushed, self._seen, self._outdated_until = "", 0, bytearray(), ""
        has_pages = found.last == self._pulled or self._pull(deadline)
        if not has_pages:  # news must not wait behind the backlog
            self._journal.merge(self._stream.newest(NEWEST_PAGES))
        elif self._push(deadline):
            self._tidy(found)
        if self.cursor != (self._pulled, self._pushed):
            self._journal.record("set_cursor", self._name, self._pulled, self._pushed)
            self.cursor = self._pulled, self._pushed
        return has_pages

    def _pull(self, deadline: float) -> bool:
        while found := self._stream.read(self._pulled):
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
                return self._stream.survey(last).last == last
        return False

    def _push(self, deadline: float) -> bool:
        """Appends only to a stream that it has read to the end, so hosts that refill a node share the work."""
        while rows := self._journal.since(self._pushed, ENTRIES_PER_STEP):
            unseen = {entry: seq for seq, entry in rows if not self._is_seen(seq)}
            for page in pages(unseen):
                page_id = self._stream.append(page, self._pulled)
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

    def _tidy(self, found: Survey) -> None:
        """The old pages go only once newer ones hold everything."""
        if self._outdated_until:
            if page_id := self._stream.append([], self._pulled):
                self._stream.trim(f"{position(self._outdated_until) + 1}-0")
                self._pulled, self._outdated_until = page_id, ""
            return
        is_old = bool(found.first) and found.first_at < now_ms() - MAX_STREAM_AGE_MS
        is_bloated = found.entries > 2 * self._journal.row("count")[0] + MAX_OUTDATED
        if (is_old or is_bloated) and self._refills.is_due():
            self._outdated_until, self._pushed, self._seen = self._pulled, 0, bytearray()
