"""Bots that say who they are, and whether that is true: a crawler by its address, and an agent by its signature."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ..base.buffer cimport span_of
from ..base.text cimport contains
from ..events.result cimport keep_text
from .findings cimport bit_of
from .ranges cimport Ranges

from .table import Flag

cdef uint32_t GOOD_BOT = Flag.GOOD_BOT, BAD_BOT = Flag.BAD_BOT
cdef uint64_t SPOOFED_BOT = bit_of("spoofed_bot")


@cython.final
cdef class Crawler:
    cdef bytes name, provider
    cdef Ranges ranges

    def __init__(self, str name not None, str provider not None, Ranges ranges not None):
        """`name` is as its user agent has it, with "bot" or "Bot" in it."""
        self.name, self.provider, self.ranges = name.encode(), provider.encode(), ranges


cdef bint report(Result result, bytes name, bytes provider, bytes category, bytes proof) except -1:
    """`proof` is None if the claim is false."""
    result.bot_name = keep_text(result, span_of(name))
    result.bot_provider = keep_text(result, span_of(provider))
    result.bot_category = keep_text(result, span_of(category))
    result.bot_identity = keep_text(result, span_of(proof or b"spoofed"))
    if proof is None:
        result.found |= SPOOFED_BOT
        return False
    result.found &= ~SPOOFED_BOT
    result.flags |= GOOD_BOT
    result.measured |= BAD_BOT
    return True


@cython.final
cdef class KnownBots:
    def __init__(self, crawlers=(), find_signer=None):
        """`find_signer(target, headers, now_ms)` returns None, or an agent's name and whether its signature holds."""
        self.crawlers, self.find_signer = list(crawlers), find_signer

    cdef bint is_crawler(self, const Address* address, Span user_agent, Result result) except -1:
        """The address alone is not enough either, since a provider's other fetchers load whatever a user asks for."""
        cdef Crawler crawler
        if not self.crawlers or not (contains(user_agent, "bot") or contains(user_agent, "Bot")):
            return False
        for crawler in self.crawlers:
            if contains(user_agent, crawler.name):
                proof = b"verified" if crawler.ranges.holds(address, result.asn) else None
                return report(result, crawler.name, crawler.provider, b"search_engine_crawler", proof)
        return False

    cdef bint is_signed_agent(self, bytes target, dict headers, Result result) except -1:
        signer = self.find_signer(target, headers, result.timestamp)
        if signer is None:
            return False
        cdef bytes name = signer.agent.encode()
        return report(result, name, name, b"ai_agent", b"signed" if signer.is_verified else None)
