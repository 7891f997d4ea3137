"""Another browser on the same computer. Each address has a hash of the computers lately seen there, by visitor ID.

The relation leads to reviews of people, so any doubt means none: a busy address, or two visitors that would fit.
"""

from libc.string cimport memcmp, memcpy, memset

from ..base.bits cimport popcount
from ..base.buffer cimport Span
from ..base.digest cimport hash_bytes, mix
from ..base.limits cimport MACHINE_DAYS, MAX_ADDRESS_MACHINES, PROFILE_NETWORKS
from ..base.system cimport DAY_MS
from ..base.text cimport contains, equals
from ..base.visitor cimport VISITOR_BYTES
from ..redis.keys cimport MACHINES_KEY, Key, hashed_key
from ..redis.replies cimport is_error, pairs_of, string_at
from ..signals.fields cimport BLINK, LINUX, MAC, TIERS, WINDOWS, Signals, at
from ..signals.hashing cimport mark_of
from ..signals.scanner cimport take_item
from .profile cimport NETWORKS
from .relations cimport SAME_MACHINE

from ..redis.commands import load_script

cdef enum:
    MANY_FONTS = 8

cdef bytes LIST_MACHINE = load_script("tracio._core.identity", "list_machine.lua")

# Firefox and Safari name no more of a GPU than its maker. Drawing without one comes first, as it may name a maker too.
cdef tuple GPU_MAKERS = (
    (b"SwiftShader", b"llvmpipe", b"softpipe", b"Basic Render"),
    (b"NVIDIA", b"GeForce"),
    (b"AMD", b"Radeon"),
    (b"Intel",),
    (b"Apple",),
    (b"Adreno",),
)

# On Linux an engine may report one of these because a look-alike is installed, such as URW Bookman or Carlito.
# Firefox follows fontconfig's aliases, and Chromium a list of its own.
cdef tuple SUBSTITUTED_FONTS = (
    b"Arial Narrow", b"Batang", b"Bookman Old Style", b"Calibri", b"Century Gothic", b"Liberation Sans", b"Meiryo",
    b"MS Mincho", b"PMingLiU", b"SimHei",
)


cdef bint is_computer(const Visit* visit) noexcept:
    """Phones of one model are all alike, and many share an address."""
    return visit.hashes.hardware[0] in (WINDOWS, MAC, LINUX)


cdef int maker_of(Span renderer) noexcept:
    cdef int maker
    for maker in range(len(GPU_MAKERS)):
        for name in <tuple>GPU_MAKERS[maker]:
            if contains(renderer, <bytes>name):
                return maker + 1
    return 0


cdef uint16_t mark_real_fonts(uint64_t seed, Span json) noexcept:
    cdef uint64_t total = 0
    cdef Span font = take_item(&json)
    while font.data != NULL:
        for name in SUBSTITUTED_FONTS:
            if equals(font, <bytes>name):
                break
        else:
            total += hash_bytes(seed, font.data, font.size)
        font = take_item(&json)
    return mark_of(mix(seed, total))


cdef Machine machine_of(Normalizer normalizer, const Visit* visit) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef const uint16_t* mark = &visit.hashes.traits.mark[0]
    return Machine(
        visit.now_ms // 1000, signals.system, signals.engine, visit.hashes.hardware[1],
        maker_of(normalizer.text(at.gpu_renderer)), mark[at.gpu_renderer],
        signals.ordinal[at.cores] if signals.value[at.cores] else 0, mark[at.memory_gb],
        1 + (signals.ordinal[at.touch_points] > 0) if signals.value[at.touch_points] else 0,
        mark[at.architecture], mark[at.os_version], mark[at.screen_width], mark[at.screen_height], mark[at.timezone],
        mark[at.fonts], visit.hashes.font_count, signals.font_sketch,
        mark_real_fonts(normalizer.seed, normalizer.text(at.fonts)) if signals.system == LINUX else 0,
    )


cdef inline bint is_telling(const Machine* machine) noexcept:
    return machine.browser and machine.gpu_maker and machine.width and machine.timezone and machine.fonts


cdef inline bint clash(uint16_t one, uint16_t other) noexcept:
    return one and other and one != other


cdef inline bint is_rounded(const Machine* machine, uint16_t cores) noexcept:
    """As Firefox's private windows do."""
    return machine.engine != BLINK and machine.cores == (8 if cores >= 8 else 4)


cdef bint have_similar_fonts(const Machine* one, const Machine* other) noexcept:
    """As two engines see one set: they take other substitutes, and of many fonts one may miss one."""
    if one.real_fonts and one.real_fonts == other.real_fonts:
        return True
    return popcount(one.font_sketch ^ other.font_sketch) <= 1 and min(one.font_count, other.font_count) >= MANY_FONTS


cdef bint fits(const Machine* one, const Machine* other) noexcept:
    if one.system != other.system or one.gpu_maker != other.gpu_maker or one.timezone != other.timezone:
        return False
    if one.width != other.width or one.height != other.height:
        return False
    if clash(one.touch, other.touch) or clash(one.architecture, other.architecture):
        return False
    if one.engine == other.engine and (
        one.gpu != other.gpu or clash(one.memory, other.memory) or clash(one.os_version, other.os_version)
    ):
        return False
    if clash(one.cores, other.cores) and not (is_rounded(one, other.cores) or is_rounded(other, one.cores)):
        return False
    return one.fonts == other.fonts or (
        one.engine != other.engine and not clash(one.cores, other.cores) and have_similar_fonts(one, other)
    )


cdef int read_machines(Site site, const Visit* visit, Waiter waiter, int tag) except -1:
    cdef Key key = hashed_key(MACHINES_KEY, site.id, visit.hashes.subscriber)
    site.store.begin("HGETALL", &key, 0)
    return site.store.read(waiter, tag)


cdef int relate_machine(
    Relations relations, Normalizer normalizer, const Visit* visit, const VisitorId* visitor, object reply
) except -1:
    """A node that cannot answer does not fail the visit."""
    if is_error(reply):
        return 0
    cdef list pairs = pairs_of(reply)
    cdef Machine ours = machine_of(normalizer, visit)
    cdef Machine[MAX_ADDRESS_MACHINES] found
    cdef VisitorId[MAX_ADDRESS_MACHINES] visitors
    cdef Span name, value
    cdef int i, j, count = 0
    if len(pairs) >= 2 * MAX_ADDRESS_MACHINES or not is_telling(&ours):
        return 0
    for i in range(0, len(pairs), 2):
        name, value = string_at(pairs, i), string_at(pairs, i + 1)
        memset(&found[count], 0, sizeof(Machine))
        memcpy(&found[count], value.data, min(<size_t>value.size, sizeof(Machine)))
        if name.size != VISITOR_BYTES or found[count].seen_s < ours.seen_s - MACHINE_DAYS * (DAY_MS // 1000):
            continue
        if memcmp(name.data, visitor.text, VISITOR_BYTES) == 0 or not fits(&ours, &found[count]):
            continue
        if found[count].browser == ours.browser:
            return 0
        for j in range(count):
            if found[j].browser == found[count].browser:
                return 0
        memcpy(visitors[count].text, name.data, VISITOR_BYTES)
        count += 1
    for i in range(count):
        relations.add(&visitors[i], SAME_MACHINE, 0)
    return 0


cdef int list_machine(Site site, Normalizer normalizer, const Visit* visit, const VisitorId* visitor) except -1:
    cdef Machine machine = machine_of(normalizer, visit)
    cdef Key key = hashed_key(MACHINES_KEY, site.id, visit.hashes.subscriber)
    if not is_telling(&machine):
        return 0
    site.store.begin_script(LIST_MACHINE, &key, 4)
    site.store.argument(visitor.text, VISITOR_BYTES)
    site.store.argument(&machine, sizeof(Machine))
    site.store.integer(MAX_ADDRESS_MACHINES)
    site.store.integer(min(MACHINE_DAYS * (DAY_MS // 1000), site.idle_ms // 1000))
    return site.store.write(None, 0)


cdef bint has_address(const Profile* profile, uint32_t subscriber) noexcept:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].visits and profile.networks[i].subscriber == subscriber:
            return True
    return False


cdef int follow_machine(
    Site site, Normalizer normalizer, const Visit* visit, const Update* update, const Profile* before,
    const Profile* after,
) except -1:
    """A visitor is listed only at addresses that its profile names, since erasure finds them so."""
    cdef Key key
    cdef int i
    cdef bint is_due = update.renew or update.fields & (NETWORKS | (1 << TIERS) - 1)
    if not is_due or normalizer is None or not is_computer(visit):
        return 0
    for i in range(PROFILE_NETWORKS):
        if before.networks[i].visits and not has_address(after, before.networks[i].subscriber):
            key = hashed_key(MACHINES_KEY, site.id, before.networks[i].subscriber)
            site.store.begin("HDEL", &key, 1)
            site.store.argument(after.visitor.text, VISITOR_BYTES)
            site.store.write(None, 0)
    return list_machine(site, normalizer, visit, &after.visitor)
