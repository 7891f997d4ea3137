"""The stages of a token visit that judge risk, in the pipeline's order, with no socket and no Redis."""

from libc.string cimport memcpy, memset

from tracio._core.base.address cimport Address, parse_address
from tracio._core.base.buffer cimport Buffer, span_of
from tracio._core.base.meters cimport Meters
from tracio._core.events.result cimport Result, new_result
from tracio._core.events.row cimport put_row
from tracio._core.identity.activity cimport update_activity
from tracio._core.identity.profile cimport Profile
from tracio._core.risk.activity cimport judge_activity
from tracio._core.risk.addresses cimport AddressData
from tracio._core.risk.bots cimport KnownBots
from tracio._core.risk.findings cimport Scorer
from tracio._core.risk.headers cimport Headers, judge_headers
from tracio._core.risk.probes cimport judge_probes
from tracio._core.risk.signals cimport judge_signals
from tracio._core.signals.normalize cimport Normalizer, normalizer_for


def packed(bytes text):
    cdef Address address
    parse_address(span_of(text), &address)
    return (<char*>&address)[:sizeof(Address)]


def sender(bytes user_agent, bytes accept_language, bytes brands, bytes platform):
    cdef Headers headers = Headers.__new__(Headers)
    headers.user_agent, headers.accept_language, headers.has_origin = user_agent, accept_language, True
    headers.brands, headers.platform = brands, platform
    return headers


def run(list browsers, bytes addresses, AddressData data, KnownBots bots, Scorer scorer, Meters meters):
    """A visit from each packed address, by the browsers in turn. With no scorer it only normalizes and packs the row.

    Returns how many visits had a country and a network.
    """
    cdef Buffer row = Buffer()
    cdef Address address
    cdef Headers headers
    cdef Normalizer normalizer
    cdef Profile profile
    cdef Result result
    cdef bytes record
    cdef list records
    cdef Py_ssize_t number, placed = 0
    memset(&profile, 0, sizeof(Profile))
    for number in range(len(addresses) // <Py_ssize_t>sizeof(Address)):
        memcpy(&address, <const char*>addresses + number * sizeof(Address), sizeof(Address))
        records, headers = browsers[number % len(browsers)]
        result = new_result()
        normalizer = normalizer_for(1, result)
        for record in records:
            normalizer.read_record(span_of(record))
        normalizer.finish()
        if scorer is not None:
            data.judge(&address, result)
            bots.is_crawler(&address, span_of(headers.user_agent), result)
            judge_signals(normalizer)
            judge_headers(headers, normalizer)
            judge_probes(normalizer)
            profile.visits += 1
            update_activity(&profile, result)
            judge_activity(result)
            scorer.score(result)
            meters.count_findings(result.found)
        row.size = 0
        put_row(row, result)
        placed += result.country_code.size > 0 and result.asn > 0
    return placed
