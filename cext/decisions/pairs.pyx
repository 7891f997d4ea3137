"""Pairs and trust in Redis. All the keys are sorted sets, and most scores are the times of confirming events.

ACCOUNTS  of a visitor: the digests of its confirmed accounts
DEVICES   of an account: its confirmed visitors
TRUST     of an account: its trusted storages, the member KNOWN, and its mailboxes. It does not expire.
MAILBOX   of a mailbox: its known accounts. It does not expire.
LABELS    of a site: its labelled accounts, with scores from `label_score`
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..base.system cimport wall_ms

from ..redis.commands import load_script

MAX_PAIRS = 10_000  # of one visitor, account or mailbox: the latest are kept, so a count stops there
MAX_LABELS_READ = 1_000  # of a visitor's accounts, the latest
KNOWN = b""
MAILBOX = b"@"  # and its digest
KNOWN_SCORE = 1 << 48  # added to its time, so that it is never the oldest

cdef bytes PAIR = load_script(__package__, "pair.lua")
UNPAIR = load_script(__package__, "unpair.lua")


cdef inline bytes member_of(uint64_t storage):
    return (<object>storage).to_bytes(8)


def make_known(keys, round, bytes account not None, int64_t timestamp, bytes mailbox not None=b""):
    score = KNOWN_SCORE + timestamp
    if mailbox:
        round.write("ZADD", keys.trust.of_digest(account), b"GT", score, KNOWN, score, MAILBOX + mailbox)
        round.run(PAIR, keys.mailboxes.of_digest(mailbox), account, timestamp, 0, MAX_PAIRS, 0)
    else:
        round.write("ZADD", keys.trust.of_digest(account), b"GT", score, KNOWN)


def label_score(int64_t version_us, bint is_fraud):
    """The latest label has the highest."""
    return 2 * version_us + is_fraud


def set_label(keys, round, bytes account not None, int64_t version_us, bint is_fraud):
    """It lasts as long as a pair."""
    round.write("ZADD", keys.labels, b"GT", label_score(version_us, is_fraud), account)
    round.write("ZREMRANGEBYSCORE", keys.labels, 0, label_score(1000 * (wall_ms() - keys.pair_ms), False))
    round.write("PEXPIRE", keys.labels, keys.pair_ms)


@cython.final
cdef class Pair:
    """A visitor and an account's digest, either of which may be empty. A `read` returns the place of its replies."""

    def __init__(self, keys, str visitor_id not None, bytes account not None):
        self.keys, self.visitor_id, self.account = keys, visitor_id, account
        self.accounts_key = keys.accounts.of_visitor(visitor_id) if visitor_id else None
        self.devices_key, self.trust_key = keys.devices.of_digest(account), keys.trust.of_digest(account)
        self.life_ms = keys.pair_ms
        self.oldest_ms = max(wall_ms() - self.life_ms, 0)

    cdef int read_accounts(self, round) except -1:
        return read_side(round, self.accounts_key, self.account, self.oldest_ms)

    cdef int list_accounts(self, round) except -1:
        """Those whose labels count."""
        return round.read("ZREVRANGEBYSCORE", self.accounts_key, b"+inf", self.oldest_ms, b"LIMIT", 0, MAX_LABELS_READ)

    cdef int read_account(self, round, uint64_t storage) except -1:
        cdef int place = read_side(round, self.devices_key, self.visitor_id, self.oldest_ms)
        round.read("ZMSCORE", self.trust_key, KNOWN, member_of(storage))
        return place

    cdef int read_mailbox(self, round, bytes mailbox) except -1:
        return read_side(round, self.keys.mailboxes.of_digest(mailbox), self.account, 0)

    cdef Side side_in(self, list replies, int place) except *:
        return side_of(replies[place], self._is_current(replies[place + 1]))

    cdef Side mailbox_in(self, list replies, int place) except *:
        return side_of(replies[place], replies[place + 1] is not None)

    cdef Account account_in(self, list replies, int place) except *:
        cdef Account account
        known, trusted = replies[place + 2]
        account.visitors = self.side_in(replies, place)
        account.is_known, account.is_trusted = known is not None, self._is_current(trusted)
        return account

    cdef int count_fraud(self, list scores) except -1:
        """Among those of LABELS."""
        cdef int64_t score
        cdef int count = 0
        for text in scores:
            score = 0 if text is None else <int64_t>float(text)
            count += score % 2 and score // 2000 >= self.oldest_ms
        return count

    cdef int claim(self, round, int64_t timestamp, int other_accounts) except -1:
        """Adds the visitor's side if its other accounts are still so many. The reply is the two values of a Side."""
        return round.run(
            PAIR, self.accounts_key, self.account, timestamp, self.oldest_ms, MAX_PAIRS, self.life_ms, other_accounts,
            is_mirrored=False,
        )

    cdef int claim_mailbox(self, round, bytes mailbox, int other_accounts) except -1:
        key = self.keys.mailboxes.of_digest(mailbox)
        return round.run(PAIR, key, self.account, wall_ms(), 0, MAX_PAIRS, 0, other_accounts, is_mirrored=False)

    cdef int release_mailbox(self, round, bytes mailbox) except -1:
        return round.write("ZREM", self.keys.mailboxes.of_digest(mailbox), self.account)

    cdef int confirm(self, round, int64_t timestamp, bint is_claimed, Side visitors) except -1:
        """As `add`, for a decision, which knows that the visitor has the account, and whether a key may need a trim."""
        if not is_claimed or round.store.is_moving:
            self._renew(round, self.accounts_key, self.account, timestamp)
        if visitors.has_pair or not visitors.others:
            return self._renew(round, self.devices_key, self.visitor_id, timestamp)
        return round.run(PAIR, self.devices_key, self.visitor_id, timestamp, self.oldest_ms, MAX_PAIRS, self.life_ms)

    def add(self, round, int64_t timestamp):
        terms = timestamp, self.oldest_ms, MAX_PAIRS, max(timestamp - self.oldest_ms, 1)
        round.run(PAIR, self.accounts_key, self.account, *terms)
        round.run(PAIR, self.devices_key, self.visitor_id, *terms)

    def remove(self, round, int64_t confirmed_until_ms):
        round.run(UNPAIR, self.accounts_key, self.account, confirmed_until_ms)
        round.run(UNPAIR, self.devices_key, self.visitor_id, confirmed_until_ms)

    def trust(self, round, uint64_t storage, int64_t timestamp):
        round.run(PAIR, self.trust_key, member_of(storage), timestamp, self.oldest_ms, MAX_PAIRS, 0)

    cdef int renew_trust(self, round, uint64_t storage, int64_t timestamp) except -1:
        """Also for an account's first, since neither needs a trim."""
        return round.write("ZADD", self.trust_key, b"GT", timestamp, member_of(storage))

    def distrust(self, round, uint64_t storage, int64_t trusted_until_ms):
        round.run(UNPAIR, self.trust_key, member_of(storage), trusted_until_ms)

    cdef int _renew(self, round, bytes key, member, int64_t timestamp) except -1:
        round.write("ZADD", key, b"GT", timestamp, member)
        return round.write("PEXPIRE", key, self.life_ms)

    cdef bint _is_current(self, score) except -1:
        return score is not None and float(score) >= self.oldest_ms


cdef int read_side(round, bytes key, member, int64_t oldest_ms) except -1:
    cdef int place = round.read("ZCOUNT", key, oldest_ms, b"+inf")
    round.read("ZSCORE", key, member)
    return place


cdef inline Side side_of(int members, bint has_pair) noexcept:
    return Side(max(members - has_pair, 0), has_pair)
