"""What the host's files say of a visit's full address."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint32_t, uint64_t

from ..events.result cimport keep_text, span_in
from .findings cimport bit_of
from .records cimport ASN_NAME, CITY, COUNTRY_CODE, COUNTRY_NAME, TIMEZONE, Record, text_of
from .zones cimport MISFITS, UNKNOWN_FIT, Fit

from .table import Flag

cdef struct Meaning:
    uint32_t measures  # the flags that are known once the check is made
    uint64_t finding

cdef Meaning TOR = Meaning(Flag.TOR, bit_of("tor_exit"))
cdef Meaning VPN = Meaning(Flag.VPN | Flag.PUBLIC_VPN, bit_of("public_vpn"))
cdef Meaning RELAY = Meaning(Flag.VPN | Flag.RELAY, bit_of("relay"))
cdef Meaning DATACENTER = Meaning(Flag.DATACENTER, bit_of("datacenter"))
cdef Meaning TIMEZONE_MISMATCH = Meaning(Flag.TIMEZONE_MISMATCH, bit_of("timezone_mismatch"))


cdef inline void note(Result result, Meaning meaning, bint is_so) noexcept:
    result.measured |= meaning.measures
    result.found |= meaning.finding * is_so


cdef inline void check_list(Ranges ranges, Meaning meaning, const Address* address, Result result) noexcept:
    if ranges is not None:
        note(result, meaning, ranges.holds(address, result.asn))


@cython.final
cdef class AddressData:
    def __init__(self, *, location=None, asn=None, tor=None, vpn=None, relay=None, datacenter=None, zones=None):
        self.location, self.asn, self.zones = location, asn, zones
        self.tor, self.vpn, self.relay, self.datacenter = tor, vpn, relay, datacenter

    cdef int judge(self, const Address* address, Result result) except -1:
        if self.location is not None:
            self._report_place(address, result)
        if self.asn is not None:
            self._report_network(address, result)
        check_list(self.tor, TOR, address, result)
        check_list(self.vpn, VPN, address, result)
        check_list(self.relay, RELAY, address, result)
        check_list(self.datacenter, DATACENTER, address, result)
        return 0

    cdef int _report_place(self, const Address* address, Result result) except -1:
        cdef const Record* place = self.location.find(address)
        cdef Fit fit
        if place == NULL:
            return 0
        result.country_code = keep_text(result, text_of(place, COUNTRY_CODE))
        result.country_name = keep_text(result, text_of(place, COUNTRY_NAME))
        result.city_name = keep_text(result, text_of(place, CITY))
        result.place_timezone = keep_text(result, text_of(place, TIMEZONE))
        if not isnan(place.latitude):
            result.latitude, result.longitude, result.accuracy_km = place.latitude, place.longitude, place.accuracy_km
        if self.zones is not None:
            fit = self.zones.fit(span_in(result, result.timezone), text_of(place, COUNTRY_CODE))
            if fit != UNKNOWN_FIT:
                note(result, TIMEZONE_MISMATCH, fit == MISFITS)
        return 0

    cdef int _report_network(self, const Address* address, Result result) except -1:
        cdef const Record* network = self.asn.find(address)
        if network != NULL:
            result.asn, result.asn_name = network.asn, keep_text(result, text_of(network, ASN_NAME))
        return 0
