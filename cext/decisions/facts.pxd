cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from .counters cimport Counters
from .pairs cimport Account, Pair, Side


@cython.final
cdef class Facts:
    cdef object keys, site, sources, record, key, question
    cdef str visitor_id  # empty without an event
    cdef int64_t timestamp
    cdef uint32_t suffix
    cdef Pair pair
    cdef Counters counters
    cdef bytes mailbox  # its digest, or empty

    cdef object verdict  # as Redis gave it
    cdef object visit, row, event, email, relatives  # each None if there is none
    cdef str address  # whole, where the event has only its range
    cdef uint64_t storage
    cdef Side accounts, mailbox_accounts
    cdef list own_accounts  # their digests, if the site has labels
    cdef int relatives_accounts  # that are not the visitor's own
    cdef int fraud_accounts
    cdef Account account
    cdef bint has_account  # it has been read
    cdef list matches  # of the lists
    cdef dict inputs  # for the rules
    cdef list entries, failed  # of the counters
    cdef bytes ration_key
    cdef bint may_make_keys
    cdef bint is_guess, is_relative_blocked
    cdef bint has_waited  # for a restore
    cdef bint is_unrestored  # a node has lost writes
    cdef bint is_degraded  # for another reason

    cdef bint take_event(self, visit) except -1
    cdef bint match_lists(self) except -1
    cdef int begin_inputs(self) except -1
    cdef int update_inputs(self) except -1
    cdef object of_visitor(self)
    cdef object of_account(self)
    cdef bint is_revoked(self) except -1
    cdef list _read_markers(self, round)
    cdef bint _must_wait(self, list markers, list replies) except -1
    cdef int _ask_account(self, round) except -1
    cdef int _take_account(self, list replies) except -1
    cdef bint _has_room(self) except -1
    cdef int _take_counts(self, list replies, bint adds) except -1
