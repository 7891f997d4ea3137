cimport cython
from libc.stdint cimport int64_t, uint64_t

# A visitor's or a mailbox's accounts, or an account's visitors.
cdef struct Side:
    int others
    bint has_pair

cdef struct Account:
    Side visitors
    bint is_known
    bint is_trusted  # the storage that was asked about


@cython.final
cdef class Pair:
    cdef readonly bytes account
    cdef object keys
    cdef str visitor_id
    cdef bytes accounts_key, devices_key, trust_key
    cdef int64_t life_ms, oldest_ms

    cdef int read_accounts(self, round) except -1
    cdef int list_accounts(self, round) except -1
    cdef int read_account(self, round, uint64_t storage) except -1
    cdef int read_mailbox(self, round, bytes mailbox) except -1
    cdef Side side_in(self, list replies, int place) except *
    cdef Side mailbox_in(self, list replies, int place) except *
    cdef Account account_in(self, list replies, int place) except *
    cdef int count_fraud(self, list scores) except -1
    cdef int claim(self, round, int64_t timestamp, int other_accounts) except -1
    cdef int claim_mailbox(self, round, bytes mailbox, int other_accounts) except -1
    cdef int release_mailbox(self, round, bytes mailbox) except -1
    cdef int confirm(self, round, int64_t timestamp, bint is_claimed, Side visitors) except -1
    cdef int renew_trust(self, round, uint64_t storage, int64_t timestamp) except -1
    cdef int _renew(self, round, bytes key, member, int64_t timestamp) except -1
    cdef bint _is_current(self, score) except -1
