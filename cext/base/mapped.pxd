cdef void catch_bus_errors() noexcept
cdef void guard(const void* start, size_t size) noexcept
