"""What the host's files say of a visit's full address."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ..base.buffer cimport Span
from ..events.result cimport keep_text, span_in
from .findings cimport bit_of
from .records cimport ASN_NAME, CITY, COUNTRY_CODE, COUNTRY_NAME, TIMEZONE, text_of
from .steps cimport Search, search_all, search_for
from .zones cimport MISFITS, UNKNOWN_FIT, Fit

from .table import Flag

ctypedef fused Source:
    Networks
    Ranges

cdef struct Check:
    uint32_t measures  # the flags that are known once the check is made
    uint64_t finding

cdef Check TOR = Check(Flag.TOR, bit_of("tor_exit"))
cdef Check VPN = Check(Flag.VPN | Flag.PUBLIC_VPN, bit_of("public_vpn"))
cdef Check RELAY = Check(Flag.VPN | Flag.RELAY, bit_of("relay"))
cdef Check DATACENTER = Check(Flag.DATACENTER, bit_of("datacenter"))
cdef Check TIMEZONE_MISMATCH = Check(Flag.TIMEZONE_MISMATCH, bit_of("timezone_mismatch"))


cdef inline void note(Result result, Check check, bint is_so) noexcept:
    result.measured |= check.measures
    result.found |= check.finding * is_so


cdef inline Search* begin(Source source, const Address* address, Search** free) noexcept:
    """Takes the next free search, unless the host lacks this data."""
    if source is None:
        return NULL
    free[0][0] = search_for(address, &source.ipv4, &source.ipv6)
    free[0] += 1
    return free[0] - 1


cdef inline uint32_t check_list(Ranges ranges, const Search* search, Check check, Result result) noexcept:
    """Returns the flags that stay unknown because the list has nothing of the address's family."""
    if ranges is None:
        return 0
    cdef bint is_relay = result.found & RELAY.finding != 0  # lists of VPNs and data centres hold most of a relay too
    if not is_relay and not ranges.covers(search, result.asn):
        return check.measures
    note(result, check, not is_relay and ranges.is_hit(search, result.asn))
    return 0


@cython.final
cdef class AddressData:
    def __init__(self, *, location=None, asn=None, tor=None, vpn=None, relay=None, datacenter=None, zones=None):
        self.location, self.asn, self.zones = location, asn, zones
        self.tor, self.vpn, self.relay, self.datacenter = tor, vpn, relay, datacenter

    cdef int judge(self, const Address* address, Result result) except -1:
        cdef Search[6] searches
        cdef Search* free = searches
        cdef Search* location = begin(self.location, address, &free)
        cdef Search* asn = begin(self.asn, address, &free)
        cdef Search* tor = begin(self.tor, address, &free)
        cdef Search* vpn = begin(self.vpn, address, &free)
        cdef Search* relay = begin(self.relay, address, &free)
        cdef Search* datacenter = begin(self.datacenter, address, &free)
        cdef Record record
        search_all(searches, free - searches)
        cdef Span place = self.location.locate(location) if location else Span(NULL, 0)
        cdef Span network = self.asn.locate(asn) if asn else Span(NULL, 0)
        if network.size and self.asn.read(network, &record):
            result.asn, result.asn_name = record.asn, keep_text(result, text_of(&record, ASN_NAME))
        cdef uint32_t unknown = check_list(self.relay, relay, RELAY, result)  # first, as it overrules the rest
        unknown |= check_list(self.tor, tor, TOR, result)
        unknown |= check_list(self.vpn, vpn, VPN, result)
        unknown |= check_list(self.datacenter, datacenter, DATACENTER, result)
        result.measured &= ~unknown
        if place.size and self.location.read(place, &record):
            self._report_place(&record, result)
        return 0

    cdef int _report_place(self, const Record* place, Result result) except -1:
        cdef Fit fit
        result.country_code = keep_text(result, text_of(place, COUNTRY_CODE))
        result.country_name = keep_text(result, text_of(place, COUNTRY_NAME))
        result.city_name = keep_text(result, text_of(place, CITY))
        result.place_timezone = keep_text(result, text_of(place, TIMEZONE))
        if place.latitude or place.longitude:
            result.latitude, result.longitude, result.accuracy_km = place.latitude, place.longitude, place.accuracy_km
        if self.zones is not None and not result.found & RELAY.finding:  # a relay may stand in another country
            fit = self.zones.fit(span_in(result, result.timezone), text_of(place, COUNTRY_CODE))
            if fit != UNKNOWN_FIT:
                note(result, TIMEZONE_MISMATCH, fit == MISFITS)
        return 0
