"""Another browser on the same computer. Each address has a list of records of the computers lately seen there.

The relation leads to reviews of people, so any doubt means none: a busy address, or two visitors that would fit.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcmp

from ..base.bits cimport popcount
from ..base.buffer cimport Span
from ..base.digest cimport hash_bytes, mix
from ..base.limits cimport MACHINE_DAYS, MAX_ADDRESS_MACHINES, PROFILE_NETWORKS
from ..base.system cimport DAY_MS
from ..base.text cimport contains, equals
from ..redis.keys cimport MACHINES_KEY, hashed_key
from ..redis.replies cimport is_error
from ..signals.fields cimport BLINK, LINUX, MAC, TIERS, WINDOWS, Signals, at
from ..signals.hashing cimport mark_of
from ..signals.scanner cimport take_item
from .profile cimport has_used
from .records cimport (
    UNKNOWN, Layout, PackedId, Records, add_record, decode_records, erase_record, fill_head, merge_records,
    remove_record, unpack_id,
)
from .relations cimport SAME_MACHINE

cdef enum:
    MANY_FONTS = 8
    MACHINE_S = MACHINE_DAYS * (DAY_MS // 1000)

cdef Layout MACHINES = Layout(sizeof(Machine), MAX_ADDRESS_MACHINES, 0)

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


cdef Machine machine_of(Normalizer normalizer, const Visit* visit, const VisitorId* visitor) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef const uint16_t* mark = &visit.hashes.traits.mark[0]
    cdef Machine machine
    fill_head(&machine.head, visitor, visit.now_ms)
    machine.system, machine.engine, machine.browser = signals.system, signals.engine, visit.hashes.hardware[1]
    machine.gpu_maker, machine.gpu = maker_of(normalizer.text(at.gpu_renderer)), mark[at.gpu_renderer]
    machine.cores = signals.ordinal[at.cores] if signals.value[at.cores] else 0
    machine.touch = 1 + (signals.ordinal[at.touch_points] > 0) if signals.value[at.touch_points] else 0
    machine.memory, machine.architecture = mark[at.memory_gb], mark[at.architecture]
    machine.os_version, machine.timezone = mark[at.os_version], mark[at.timezone]
    machine.width, machine.height = mark[at.screen_width], mark[at.screen_height]
    machine.fonts, machine.font_count = mark[at.fonts], visit.hashes.font_count
    machine.font_sketch = signals.font_sketch
    machine.real_fonts = mark_real_fonts(normalizer.seed, normalizer.text(at.fonts)) if signals.system == LINUX else 0
    return machine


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


cdef Key machines_key(Site site, uint32_t subscriber) noexcept:
    return hashed_key(MACHINES_KEY, site.id, subscriber)


cdef int relate_fitting(Relations relations, const Machine* ours, const Machine* others, int size) except -1:
    cdef const Machine* found[MAX_ADDRESS_MACHINES]
    cdef VisitorId visitor
    cdef int i, j, count = 0
    for i in range(size if size < MAX_ADDRESS_MACHINES and is_telling(ours) else 0):
        if <int64_t>others[i].head.time_s + MACHINE_S < ours.head.time_s or not fits(ours, &others[i]):
            continue
        if memcmp(&others[i].head.visitor, &ours.head.visitor, sizeof(PackedId)) == 0:
            continue
        if others[i].browser == ours.browser:
            return 0
        for j in range(count):
            if found[j].browser == others[i].browser:
                return 0
        found[count] = &others[i]
        count += 1
    for i in range(count):
        visitor = unpack_id(&found[i].head.visitor)
        relations.add(&visitor, SAME_MACHINE, 0)
    return 0


cdef Found relate_machine(
    Relations relations, Normalizer normalizer, const Visit* visit, const VisitorId* visitor, object reply
) except *:
    """A node that cannot answer does not fail the visit."""
    if is_error(reply):
        return UNKNOWN
    cdef Records others = decode_records(reply, &MACHINES, visit.now_ms)
    cdef Machine ours
    if others.size:
        ours = machine_of(normalizer, visit, visitor)
        relate_fitting(relations, &ours, <const Machine*>others.first, others.size)
    return others.found


cdef int leave_address(Site site, const VisitorId* visitor, uint32_t subscriber) except -1:
    cdef Key key = machines_key(site, subscriber)
    return remove_record(site.store, &key, &MACHINES, visitor, 0)


cdef int follow_machine(
    Site site, Normalizer normalizer, const Visit* visit, const Update* update, const Profile* before,
    const Profile* after,
) except -1:
    """A visitor is listed only at addresses that its profile names, since erasure finds them so."""
    cdef int i
    cdef bint is_due = update.renew or update.has_moved or update.parts & (1 << TIERS) - 1
    if not is_due or normalizer is None or not is_computer(visit):
        return 0
    for i in range(PROFILE_NETWORKS):
        if before.networks[i].visits and not has_used(after, before.networks[i].subscriber):
            leave_address(site, &after.visitor, before.networks[i].subscriber)
    cdef Machine machine = machine_of(normalizer, visit, &after.visitor)
    if not is_telling(&machine):
        return 0
    cdef Key key = machines_key(site, visit.hashes.subscriber)
    cdef int64_t lifetime_s = min(<int64_t>MACHINE_S, site.idle_ms // 1000)
    return add_record(site.store, &key, &MACHINES, &machine, lifetime_s, visit.machines, 1, None)


def merge_machines(client, bytes key not None, bytes earlier not None, int64_t ttl_ms):
    merge_records(client, key, &MACHINES, earlier, ttl_ms)


def erase_machine(client, bytes key not None, str visitor_id not None):
    erase_record(client, key, &MACHINES, visitor_id)
