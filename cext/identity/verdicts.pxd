from ..base.address cimport Address
from ..events.result cimport Result
from ..redis.commands cimport Waiter
from .site cimport Site

cdef int push_verdict(Site site, Result result, const Address* address, Waiter waiter, int tag) except -1
cdef int tend_verdicts(Site site, Result result, object reply) except -1
