"""Fields of the plain data that rules are given, each named by its path."""

cimport cython

import msgspec

cdef double MOST_EXACT = 2.0 ** 53  # beyond it, CEL and Python may compare a whole number with a fraction differently
cdef object encode = msgspec.json.Encoder().encode


cpdef object value_at(dict inputs, tuple path):
    """None if it is absent."""
    value = inputs
    for name in path:
        value = (<dict>value).get(name) if type(value) is dict else None
    return value


def pruned(dict inputs not None, paths):
    """Only what lies along these paths, and all that lies at their ends."""
    cdef dict kept = {}, source, target
    cdef Py_ssize_t left
    for path in paths:
        source, target, left = inputs, kept, len(path)
        for name in <tuple?>path:
            left -= 1
            if name not in source:
                break
            value = source[name]
            if not left or type(value) is not dict:
                target[name] = value
                break
            source, target = value, target.setdefault(name, {})
    return kept


@cython.final
cdef class Fields:
    """Each is a path, and perhaps the sorted numbers with which alone its value is compared."""

    cdef list fields

    def __init__(self, list fields not None):
        self.fields = fields

    def key_of(self, dict inputs not None):
        """An item for each field. Two are equal only if no condition can tell their values apart."""
        return tuple([item_of(inputs, path, bounds) for path, bounds in self.fields])


cdef object item_of(value, tuple path, list bounds):
    cdef int depth = 0
    for name in path:
        if type(value) is not dict:
            return depth, type(value)
        value = (<dict>value).get(name, Ellipsis)
        depth += 1
    if type(value) is int or type(value) is float:
        if bounds is not None and -MOST_EXACT < <double>value < MOST_EXACT:
            return rank_of(value, bounds)
    elif bounds is not None or value is Ellipsis:
        return type(value)
    elif type(value) is str:
        return value
    elif type(value) is bool:
        return b"true" if value is True else b"false"
    return encode(value)  # since 1, 1.0 and true are one key of a dictionary


cdef int rank_of(double number, list bounds) except -1:
    """Odd for a bound itself."""
    cdef int rank = 0
    for bound in bounds:
        rank += (number >= <double>bound) + (number > <double>bound)
    return rank
