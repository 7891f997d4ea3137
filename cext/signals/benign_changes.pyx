"""Differences between a visit and a profile that one device makes by itself, and that show only side by side."""

from libc.stdint cimport uint16_t, uint64_t

from ..base.bits cimport popcount
from .fields cimport ANDROID_CLASS, LANGUAGE_GUESSES, at
from .hashing cimport Hashes, Traits, mark_of

# Ratios of two screens' shapes. Larger text keeps the shape, and plain phones differ by less than the second.
cdef double OTHER_SHAPE = 1.12, OTHER_KIND_OF_SHAPE = 1.4


cdef inline uint64_t bit(int signal) noexcept:
    return 1ULL << signal


cdef inline bint differs(const Hashes* visit, const Traits* before, int signal) noexcept:
    return visit.traits.mark[signal] and before.mark[signal] and visit.traits.mark[signal] != before.mark[signal]


cdef inline bint agrees(const Hashes* visit, const Traits* before, int signal) noexcept:
    return before.mark[signal] and visit.traits.mark[signal] == before.mark[signal]


cdef bint are_languages_hidden(const Hashes* visit, const Traits* before) noexcept:
    cdef uint16_t first = visit.traits.first_language, listed = before.mark[at.languages]
    cdef int i
    if first != visit.traits.mark[at.languages]:
        return first == listed  # the profile's last visit was the private one
    for i in range(LANGUAGE_GUESSES):  # a profile that 0.1.0 wrote lacks its first language
        if mark_of(visit.hidden.usual_languages[i]) == listed:
            return True
    return first == before.first_language


cdef bint are_fonts_hidden(const Hashes* visit, const Traits* before) noexcept:
    if visit.hidden.has_only_stock_fonts and popcount(before.font_sketch) > popcount(visit.traits.font_sketch):
        return True
    return visit.hidden.stock_fonts and not before.font_sketch & ~visit.hidden.stock_fonts


cdef bint has_folded(const Hashes* visit, const Traits* before, bint is_same_model) noexcept:
    """One model has screens of two shapes only if it folds. Where the model is unknown, the GPU must vouch for it."""
    cdef const uint16_t* now = &visit.traits.mark[0]
    cdef double one = <double>now[at.screen_width] * before.mark[at.screen_height]
    cdef double other = <double>now[at.screen_height] * before.mark[at.screen_width]
    if not one or not other:
        return False
    if is_same_model:
        return max(one, other) >= OTHER_SHAPE * min(one, other)
    if visit.device_class != ANDROID_CLASS or now[at.model] or not agrees(visit, before, at.gpu_renderer):
        return False
    return agrees(visit, before, at.pixel_ratio) and max(one, other) >= OTHER_KIND_OF_SHAPE * min(one, other)


cdef BenignChanges find_benign_changes(const Hashes* visit, const Traits* before) noexcept:
    cdef BenignChanges benign = BenignChanges(0, 0)
    cdef bint is_same_model = agrees(visit, before, at.model)
    if differs(visit, before, at.model) and before.mark[at.model] == visit.former_model:
        benign.unknown |= bit(at.model)  # 0.1.0 read the same user agent, and may have found no true model in it
    if differs(visit, before, at.languages) and are_languages_hidden(visit, before):
        benign.same |= bit(at.languages)
    if differs(visit, before, at.fonts) and are_fonts_hidden(visit, before):
        benign.unknown |= bit(at.fonts) | bit(at.font_metrics)
    if has_folded(visit, before, is_same_model):
        benign.unknown |= bit(at.screen_width) | bit(at.screen_height) | bit(at.screen_frame) | bit(at.pixel_ratio)
    return benign
