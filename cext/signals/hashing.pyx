"""Stage 3: signals to the tier hashes, the marks that a profile keeps, and the buckets that list the visitor."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.address cimport Address, hash_range, hash_subscriber
from ..base.digest cimport mix
from .fields cimport ENVIRONMENT, HARDWARE, SOFTWARE, Signals, Tier, at, is_handheld, tier_members, tier_size

# How strongly a change in each coarse mark says "another machine": system, browser, model, GPU, cores, memory,
# touch, architecture. No setting, update or second GPU reaches OTHER_HARDWARE alone.
cdef int[HARDWARE_MARKS] HARDWARE_WEIGHTS = [2, 1, 3, 1, 2, 1, 1, 2]
cdef enum:
    OTHER_HARDWARE = 3


cdef inline uint16_t mark_of(uint64_t value) noexcept:
    return max(<uint16_t>value, 1) if value else 0


cdef void hash_tier(const Signals* signals, uint64_t seed, Tier tier, Traits* traits) noexcept:
    cdef uint64_t total = 0
    cdef int i, signal
    for i in range(tier_size[<int>tier]):
        signal = tier_members[<int>tier][i]
        traits.mark[signal] = mark_of(signals.value[signal])
        if signals.value[signal]:  # unknown adds nothing, so a new row in the table changes no stored hash
            total += mix(signals.value[signal], signal)
    traits.tier[<int>tier] = mix(seed, total)


cdef void hash_hardware(const Signals* signals, uint64_t seed, Hashes* hashes) noexcept:
    cdef const uint16_t* mark = &hashes.traits.mark[0]
    hash_tier(signals, seed, HARDWARE, &hashes.traits)
    hashes.traits.browser_version = signals.ordinal[at.user_agent]
    hashes.bucket[<int>HARDWARE_INDEX] = hashes.traits.tier[<int>HARDWARE]
    hashes.hardware[:] = [
        signals.system,
        mark_of(signals.browser) if mark[at.user_agent] else 0,
        mark[at.model],
        mark[at.gpu_renderer],
        0 if signals.masked else mark[at.cores],
        mark[at.memory_gb],
        0 if signals.masked else mark[at.touch_points],
        mark[at.architecture],
    ]


cdef void hash_rest(const Signals* signals, uint64_t seed, const Address* address, Hashes* hashes) noexcept:
    cdef Traits* traits = &hashes.traits
    cdef const uint64_t* value = &signals.value[0]
    cdef int[4] ordered = [at.os_version, at.screen_width, at.screen_height, at.pixel_ratio]
    cdef int signal
    hash_tier(signals, seed, SOFTWARE, traits)
    hash_tier(signals, seed, ENVIRONMENT, traits)
    for signal in ordered:
        traits.mark[signal] = signals.ordinal[signal] if value[signal] else 0
    traits.font_sketch = signals.font_sketch

    # Every bucket is per browser and system. A phone's screen is part of its model; a computer's comes and goes.
    cdef uint64_t kind = mix(seed, value[at.user_agent])
    cdef uint64_t screen = mix(value[at.screen_width], value[at.screen_height])
    cdef uint64_t model = mix(value[at.model], screen) if is_handheld(signals.device_class) else 0
    cdef uint64_t software = mix(value[at.fonts], value[at.languages])
    cdef uint64_t setup = mix(mix(traits.tier[<int>HARDWARE], model), software)
    cdef uint64_t exact = mix(mix(setup, screen), mix(value[at.timezone], value[at.os_version]))
    cdef uint64_t subscriber = hash_subscriber(seed, address)
    hashes.bucket[<int>SOFTWARE_INDEX] = mix(kind, mix(software, value[at.timezone]))
    hashes.bucket[<int>SETUP_INDEX] = setup
    hashes.bucket[<int>EXACT_INDEX] = mix(mix(exact, traits.browser_version), value[at.pixel_ratio])
    hashes.network = hash_range(seed, address)
    hashes.bucket[<int>NETWORK_INDEX] = mix(mix(kind, model), hashes.network)
    hashes.subscriber = <uint32_t>subscriber
    hashes.device_class = signals.device_class
    hashes.font_count = signals.ordinal[at.fonts]
    hashes.browser_here = mix(mix(kind, traits.browser_version), subscriber)
    hashes.everything = mix(
        mix(mix(traits.tier[<int>HARDWARE], traits.tier[<int>SOFTWARE]), traits.tier[<int>ENVIRONMENT]),
        mix(subscriber, traits.browser_version),
    )


cdef bint is_other_hardware(const uint16_t* before, const uint16_t* now) noexcept:
    cdef int i, distance = 0
    for i in range(HARDWARE_MARKS):
        if before[i] and now[i] and before[i] != now[i]:
            distance += HARDWARE_WEIGHTS[i]
    return distance >= OTHER_HARDWARE
