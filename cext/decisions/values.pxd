cpdef object value_at(dict inputs, tuple path)
