"""Whether a browser's timezone fits a country. tracio/addresses/zones.py has the rule, and this the table."""

cimport cython
from libc.stdint cimport uint8_t

from ..base.buffer cimport span_of
from ..base.digest cimport hash_bytes

cdef enum:
    COUNTRIES = 26 * 26


cdef inline int column_of(const uint8_t* code) noexcept:
    """-1 unless it is two capitals."""
    cdef unsigned first = code[0] - c"A", second = code[1] - c"A"
    return <int>(26 * first + second) if first < 26 and second < 26 else -1


@cython.final
cdef class Zones:
    def __cinit__(self, list groups not None):
        """Each group is the names of zones, and for each country whether they fit it. What it lacks is unknown."""
        cdef bytes name, code
        cdef dict rows = {}
        cdef uint8_t[::1] fits = bytearray(len(groups) * COUNTRIES)
        for row, (zones, countries) in enumerate(groups):
            for name in map(str.encode, zones):
                rows[hash_bytes(0, name, len(name))] = row
            for country, does_fit in countries.items():
                code = country.encode()
                if len(code) != 2 or column_of(code) < 0:
                    raise ValueError(f"{country!r} is not a country's code")
                fits[row * COUNTRIES + column_of(code)] = FITS if does_fit else MISFITS
        self.rows, self.fits = NameTable(rows), bytes(fits)

    def fits_in(self, str zone, str country):
        """`fit` for Python: None if it is unknown."""
        cdef bytes name = zone.encode(), code = country.encode()
        cdef Fit fit = self.fit(span_of(name), span_of(code))
        return None if fit == UNKNOWN_FIT else fit == FITS

    cdef Fit fit(self, Span zone, Span country) noexcept:
        cdef int row = self.rows.get(hash_bytes(0, zone.data, zone.size))
        cdef int column = column_of(country.data) if country.size == 2 else -1
        return UNKNOWN_FIT if row < 0 or column < 0 else <Fit>span_of(self.fits).data[row * COUNTRIES + column]
