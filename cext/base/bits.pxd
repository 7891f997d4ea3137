cdef extern from *:
    int popcount "__builtin_popcountll"(unsigned long long word) noexcept
    int lowest_bit "__builtin_ctzll"(unsigned long long word) noexcept  # of a word that is not 0
