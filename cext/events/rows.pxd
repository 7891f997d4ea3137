cdef enum:
    MAX_COLUMNS = 256

# How a column's values lie in a row.
cdef struct Shape:
    int width  # of a value, or of an array's item; 0 for a string, whose size precedes it
    bint is_array

cdef Shape shape_of(str sql_type) except *
