"""Reading a mapped file that was cut short raises SIGBUS. Under a guard, zeros take the whole mapping's place."""

cdef extern from *:
    """
    #include <signal.h>
    #include <sys/mman.h>

    static const void* volatile tracio_guarded;
    static volatile size_t tracio_guarded_bytes;
    static struct sigaction tracio_earlier_action;

    static void tracio_on_bus_error(int number, siginfo_t* info, void* context) {
        void* start = (void*)tracio_guarded;
        int flags = MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS;
        if (info->si_code <= 0 || (size_t)((char*)info->si_addr - (char*)start) >= tracio_guarded_bytes
            || mmap(start, tracio_guarded_bytes, PROT_READ, flags, -1, 0) == MAP_FAILED) {
            sigaction(number, &tracio_earlier_action, NULL);
            raise(number);
        }
    }

    static void tracio_catch_bus_errors(void) {
        struct sigaction action = {.sa_sigaction = tracio_on_bus_error, .sa_flags = SA_SIGINFO}, earlier;
        if (!sigaction(SIGBUS, &action, &earlier) && earlier.sa_sigaction != tracio_on_bus_error)
            tracio_earlier_action = earlier;
    }

    static inline void tracio_guard(const void* start, size_t size) {
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        tracio_guarded = start;
        tracio_guarded_bytes = size;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    }
    """
    void tracio_catch_bus_errors() noexcept
    void tracio_guard(const void* start, size_t size) noexcept


cdef void catch_bus_errors() noexcept:
    tracio_catch_bus_errors()


cdef void guard(const void* start, size_t size) noexcept:
    """Covers one mapping, until the next call. End it with NULL and 0."""
    tracio_guard(start, size)
