"""The headers that matter, picked out of a request as they arrive."""

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport strtoll

from ..base.buffer cimport Span, span_of
from ..base.digest cimport load32
from ..base.limits cimport MAX_HEAD_BYTES, MAX_HEADERS, MAX_ORIGIN_BYTES

from ..base.errors import Refusal, malformed

cdef extern from "<strings.h>":
    int strcasecmp(const char* first, const char* second)


def head_too_large():
    message = f"the request's head is over the limit of {MAX_HEAD_BYTES} bytes or {MAX_HEADERS} headers"
    return Refusal(431, "headers_too_large", message)


cdef inline bint is_named(bytes name, const char* lowercase, Py_ssize_t size) noexcept:
    """For a name of four or more letters and hyphens. No other character of a header's name folds into those."""
    cdef Span text = span_of(name)
    cdef const uint8_t* word = <const uint8_t*>lowercase
    cdef Py_ssize_t i
    if text.size != size:
        return False
    for i in range(0, size - 4, 4):
        if load32(text.data + i) | 0x20202020 != load32(word + i):
            return False
    return load32(text.data + size - 4) | 0x20202020 == load32(word + size - 4)


cdef inline bint is_same_name(bytes name, bytes other) noexcept:
    return len(name) == len(other) and not strcasecmp(name, other)


cdef inline bint is_about_signature(bytes name) noexcept:
    return (
        is_named(name, "signature", 9) or is_named(name, "signature-input", 15) or is_named(name, "signature-agent", 15)
    )


@cython.final
cdef class Head:
    def __init__(self, bytes forwarded_name not None, bytes tls_name not None):
        self.forwarded_name, self.tls_name = forwarded_name, tls_name
        self.sender = Headers()
        self.clear()

    cdef void clear(self) noexcept:
        self.method = self.target = self.host = self.origin = self.cookies = self.forwarded = None
        self.signature_headers = self.content_type = self.sender.tls = None
        self.if_none_match = self.accept_encoding = b""
        self.content_length = self.is_chunked = self.expects_continue = self.hosts = self.headers = self.size = 0
        self.names_connection = False
        self.sender.user_agent = self.sender.accept_language = self.sender.brands = self.sender.platform = None
        self.sender.has_origin = False

    cdef int add_header(self, bytes name, bytes value) except -1:
        self.headers += 1
        self.size += len(name) + len(value) + 4
        if self.size > MAX_HEAD_BYTES or self.headers > MAX_HEADERS:
            raise head_too_large()
        if is_named(name, "host", 4):
            self.host = value
            self.hosts += 1
        elif is_named(name, "content-length", 14):
            self.content_length = strtoll(value, NULL, 10)
        elif is_named(name, "origin", 6):
            if self.origin is not None or len(value) > MAX_ORIGIN_BYTES:
                raise malformed("request_invalid", "the Origin header is repeated or too long")
            self.origin = value
            self.sender.has_origin = True
        elif is_same_name(name, self.forwarded_name):
            self.forwarded = value if self.forwarded is None else self.forwarded + b"," + value
        elif is_same_name(name, self.tls_name):
            self.sender.tls = value  # of several, the last is the nearest proxy's
        elif is_named(name, "connection", 10) or is_named(name, "proxy-connection", 16):
            self.names_connection = True
        elif is_named(name, "cookie", 6):
            self.cookies = value if self.cookies is None else self.cookies + b";" + value
        elif is_named(name, "transfer-encoding", 17):
            if value.strip().lower() != b"chunked":
                raise malformed("request_invalid", "the only transfer encoding understood is chunked")
            self.is_chunked = True
        elif is_named(name, "expect", 6):
            self.expects_continue = value.strip().lower() == b"100-continue"
        elif is_named(name, "if-none-match", 13):
            self.if_none_match = value
        elif is_named(name, "accept-encoding", 15):
            self.accept_encoding = value
        elif is_named(name, "user-agent", 10):
            self.sender.user_agent = value
        elif is_named(name, "accept-language", 15):
            self.sender.accept_language = value
        elif is_named(name, "sec-ch-ua", 9):
            self.sender.brands = value
        elif is_named(name, "sec-ch-ua-platform", 18):
            self.sender.platform = value
        elif is_named(name, "content-type", 12):
            self.content_type = value
        elif is_about_signature(name):
            self._add_signature_header(name.decode().lower(), value)
        return 0

    cdef int _add_signature_header(self, str name, bytes value) except -1:
        if self.signature_headers is None:
            self.signature_headers = {}
        earlier = self.signature_headers.get(name)
        self.signature_headers[name] = value if earlier is None else earlier + b", " + value
        return 0

    cdef dict signable_headers(self):
        """A signature's own headers, and those others that it may cover."""
        return {
            **self.signature_headers,
            "accept-language": self.sender.accept_language,
            "content-type": self.content_type,
            "origin": self.origin,
            "sec-ch-ua": self.sender.brands,
            "sec-ch-ua-platform": self.sender.platform,
            "user-agent": self.sender.user_agent,
        }
