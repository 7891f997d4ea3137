"""Stage 3: signals to the tier hashes, the marks that a profile keeps, and the buckets that list the visitor."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.address cimport Address, hash_range, hash_subscriber
from ..base.digest cimport mix
from .fields cimport (
    ANDROID, ENVIRONMENT, GECKO, HARDWARE, IPAD, IPHONE, LANGUAGE_GUESSES, SOFTWARE, Signals, Tier, at, is_handheld,
    tier_members, tier_size,
)

# How strongly a change in each coarse mark says "another machine": system, browser, model, GPU, cores, memory,
# touch, architecture. No setting, update or second GPU reaches OTHER_HARDWARE alone.
cdef int[HARDWARE_MARKS] HARDWARE_WEIGHTS = [2, 1, 3, 1, 2, 1, 1, 2]
cdef enum:
    OTHER_HARDWARE = 3
    DOUBTFUL_MODEL = 2
    MOST_FOR_COUNTS = 2  # the cores, memory and touch points together, since one extension changes them all

# What buckets are made of, where the visitor may be listed under another value than the visit's.
cdef struct Listing:
    uint64_t hardware, user_agent, model, languages
    bint is_handheld, has_one_screen


cdef inline bint is_phone(int system) noexcept:
    return system in (ANDROID, IPHONE, IPAD)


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
    cdef uint16_t* mark = &hashes.traits.mark[0]
    hash_tier(signals, seed, HARDWARE, &hashes.traits)
    if signals.draws_cores:
        mark[at.cores] = 0
    hashes.traits.browser_version = signals.ordinal[at.user_agent]
    hashes.bucket[<int>HARDWARE_INDEX] = hashes.traits.tier[<int>HARDWARE]
    hashes.former_model = mark_of(signals.former.model)
    hashes.hardware[:] = [
        signals.posing or signals.system,
        mark_of(signals.browser) if mark[at.user_agent] else 0,
        mark[at.model],
        mark[at.gpu_renderer],
        0, 0, 0,  # see mark_counts
        mark[at.architecture],
    ]
    if signals.former.user_agent != signals.value[at.user_agent]:
        hashes.hardware[BROWSER_MARK] = 0
    if signals.former.model != signals.value[at.model] and is_phone(signals.system):
        hashes.hardware[MODEL_MARK], hashes.hardware[LATER_MODEL_MARK] = 0, mark[at.model]


cdef void mark_counts(const Signals* signals, Hashes* hashes) noexcept:
    """Only the whole request shows whether they are made up. If so they stay unknown, and a token keeps its own."""
    cdef const uint16_t* mark = &hashes.traits.mark[0]
    if signals.masked or signals.patched or signals.posing and signals.engine == GECKO:  # Firefox's get rounded
        return
    hashes.hardware[CORES_MARK] = mark[at.cores]
    hashes.hardware[MEMORY_MARK] = mark[at.memory_gb]
    hashes.hardware[TOUCH_MARK] = mark[at.touch_points]


cdef uint64_t former_hardware(const Signals* signals, uint64_t seed) noexcept:
    cdef uint64_t value, total = 0
    cdef int i, signal
    for i in range(tier_size[<int>HARDWARE]):
        signal = tier_members[<int>HARDWARE][i]
        value = (
            signals.former.user_agent if signal == at.user_agent
            else signals.former.model if signal == at.model
            else signals.former.cores if signal == at.cores
            else signals.value[signal]
        )
        if value:
            total += mix(value, signal)
    return mix(seed, total)


cdef void fill_buckets(
    const Signals* signals, uint64_t seed, const Listing* listing, uint64_t network, uint64_t* bucket
) noexcept:
    """Every bucket is per browser and system. A phone's screen is part of its model; a computer's comes and goes."""
    cdef const uint64_t* value = &signals.value[0]
    cdef uint64_t kind = mix(seed, listing.user_agent)
    cdef uint64_t screen = mix(value[at.screen_width], value[at.screen_height]) if listing.has_one_screen else 0
    cdef uint64_t model = mix(listing.model, screen) if listing.is_handheld else 0
    cdef uint64_t software = mix(value[at.fonts], listing.languages)
    cdef uint64_t setup = mix(mix(listing.hardware, model), software)
    cdef uint64_t exact = mix(mix(setup, screen), mix(value[at.timezone], value[at.os_version]))
    bucket[<int>HARDWARE_INDEX] = listing.hardware
    bucket[<int>SOFTWARE_INDEX] = mix(kind, mix(software, value[at.timezone]))
    bucket[<int>SETUP_INDEX] = setup
    bucket[<int>EXACT_INDEX] = mix(mix(exact, signals.ordinal[at.user_agent]), value[at.pixel_ratio])
    bucket[<int>NETWORK_INDEX] = mix(mix(kind, model), network)


cdef void add_aliases(const Signals* signals, uint64_t seed, const Listing* listing, Hashes* hashes) noexcept:
    cdef uint64_t[<int>INDEXES] bucket
    cdef int index
    fill_buckets(signals, seed, listing, hashes.network, bucket)
    for index in range(<int>INDEXES):
        if bucket[index] != hashes.bucket[index] and hashes.alias_count < MAX_ALIASES:
            hashes.aliases[hashes.alias_count] = Alias(<Index>index, bucket[index])
            hashes.alias_count += 1


cdef void hash_buckets(const Signals* signals, uint64_t seed, Hashes* hashes) noexcept:
    cdef const uint64_t* value = &signals.value[0]
    cdef uint64_t hardware = hashes.traits.tier[<int>HARDWARE], languages = value[at.languages]
    cdef bint handheld = is_handheld(signals.device_class)
    cdef Listing former, listing = Listing(
        hardware, value[at.user_agent], value[at.model], languages, handheld, not signals.foldable
    )
    cdef int i
    fill_buckets(signals, seed, &listing, hashes.network, hashes.bucket)
    hashes.alias_count = 0
    if signals.former.differs or signals.foldable:
        hardware = former_hardware(signals, seed)
        handheld |= signals.former.masked
        former = Listing(hardware, signals.former.user_agent, signals.former.model, languages, handheld, True)
        add_aliases(signals, seed, &former, hashes)
    for i in range(LANGUAGE_GUESSES):
        listing.languages = signals.hidden.usual_languages[i]
        if listing.languages:
            add_aliases(signals, seed, &listing, hashes)


cdef void hash_rest(const Signals* signals, uint64_t seed, const Address* address, Hashes* hashes) noexcept:
    cdef Traits* traits = &hashes.traits
    cdef const uint64_t* value = &signals.value[0]
    cdef int[4] ordered = [at.os_version, at.screen_width, at.screen_height, at.pixel_ratio]
    cdef int signal
    mark_counts(signals, hashes)
    hash_tier(signals, seed, SOFTWARE, traits)
    hash_tier(signals, seed, ENVIRONMENT, traits)
    for signal in ordered:
        traits.mark[signal] = signals.ordinal[signal] if value[signal] else 0
    traits.font_sketch = signals.font_sketch
    traits.first_language = mark_of(signals.hidden.first_language)

    cdef uint64_t subscriber = hash_subscriber(seed, address)
    hashes.network = hash_range(seed, address)
    hash_buckets(signals, seed, hashes)
    hashes.subscriber = <uint32_t>subscriber
    hashes.device_class = signals.device_class
    hashes.font_count = signals.ordinal[at.fonts]
    hashes.hidden = signals.hidden
    hashes.browser_here = mix(mix(mix(seed, value[at.user_agent]), traits.browser_version), subscriber)
    hashes.everything = mix(
        mix(mix(traits.tier[<int>HARDWARE], traits.tier[<int>SOFTWARE]), traits.tier[<int>ENVIRONMENT]),
        mix(subscriber, traits.browser_version),
    )


cdef int distance_of_models(const uint16_t* before, const uint16_t* now, uint16_t former_model) noexcept:
    """Between the marks of two phones. Models that were read in different ways are not enough alone.

    A token of 0.1.0 may hold a locale that has changed since, and an app may spell a model otherwise than a browser.
    """
    cdef uint16_t model = now[MODEL_MARK] or now[LATER_MODEL_MARK]
    cdef int own = MODEL_MARK if now[MODEL_MARK] else LATER_MODEL_MARK
    if not model or model == before[MODEL_MARK] or model == before[LATER_MODEL_MARK]:
        return 0
    if before[own]:
        return HARDWARE_WEIGHTS[MODEL_MARK]
    cdef uint16_t other = before[MODEL_MARK] or before[LATER_MODEL_MARK]
    return DOUBTFUL_MODEL if other and other != former_model else 0


cdef bint is_other_hardware(const uint16_t* before, const uint16_t* now, uint16_t former_model=0) noexcept:
    """Between the marks of a token and those of a visit."""
    cdef int phones = is_phone(before[SYSTEM_MARK]) + is_phone(now[SYSTEM_MARK])
    cdef int i, counts = 0, distance = distance_of_models(before, now, former_model) if phones == 2 else 0
    for i in range(HARDWARE_MARKS):
        if before[i] and now[i] and before[i] != now[i]:
            if i in (CORES_MARK, MEMORY_MARK, TOUCH_MARK):
                counts += HARDWARE_WEIGHTS[i]
            elif not (i == LATER_MODEL_MARK and phones or i == MODEL_MARK and phones == 2):
                distance += HARDWARE_WEIGHTS[i]
    return distance + min(counts, MOST_FOR_COUNTS) >= OTHER_HARDWARE
