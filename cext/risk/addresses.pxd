cimport cython

from ..base.address cimport Address
from ..events.result cimport Result
from .networks cimport Networks
from .ranges cimport Ranges
from .records cimport Record
from .zones cimport Zones


# Each part is None while the host lacks it.
@cython.final
cdef class AddressData:
    cdef Networks location, asn
    cdef Ranges tor, vpn, relay, datacenter
    cdef Zones zones

    cdef int judge(self, const Address* address, Result result) except -1
    cdef int _report_place(self, const Record* place, Result result) except -1
