from libc.stdint cimport uint8_t

from ..base.buffer cimport Span

cdef const uint8_t* end_of_comment(Span text) noexcept
cdef Span android_model(Span comment, Span rest) noexcept
cdef Span former_android_model(Span comment) noexcept
cdef Span apple_model(Span rest) noexcept
cdef bint is_foldable(Span model) noexcept
