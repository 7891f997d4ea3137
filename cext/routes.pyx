"""The public port's routes. Identification is served here; every other path goes to a Python callable."""

cimport cython
from libc.stdlib cimport strtoll

from .buffer cimport Buffer, Span, put_text, span_of
from .limits cimport MAX_HEAD_BYTES, MAX_HEADERS, MAX_ORIGIN_BYTES
from .pipeline cimport identification_for
from .serialize cimport put_cookie, put_status
from .site cimport Site

from urllib.parse import parse_qsl, urlsplit

from .errors import Refusal, malformed

cdef extern from "<strings.h>":
    int strcasecmp(const char* first, const char* second)

cdef enum:
    REMEMBERED_TARGETS = 1024

cdef enum:
    PAGE, IDENTIFY, IDENTIFY_WITH_TIMING, FORGET


def head_too_large():
    message = f"the request's head is over the limit of {MAX_HEAD_BYTES} bytes or {MAX_HEADERS} headers"
    return Refusal(431, "headers_too_large", message)


cdef inline bint is_named(bytes name, const char* lowercase, Py_ssize_t size) noexcept:
    return len(name) == size and strcasecmp(name, lowercase) == 0


cdef bytes preflight(bytes origin):
    cdef Buffer out = Buffer()
    put_status(out, 204, origin)
    put_text(out, "Access-Control-Allow-Methods: POST\r\nAccess-Control-Allow-Headers: Content-Type\r\n")
    put_text(out, "Access-Control-Max-Age: 7200\r\n\r\n")
    return out.drain()


cdef bytes forget(Site site, bytes origin):
    cdef Buffer out = Buffer()
    put_status(out, 204, origin)
    put_cookie(out, site, Span(NULL, 0))
    put_text(out, "\r\n")
    return out.drain()


cdef bytes fitted(bytes response, Head head):
    return response[:response.index(b"\r\n\r\n") + 4] if head.method == b"HEAD" else response


@cython.final
cdef class Head:
    cdef void clear(self) noexcept:
        self.method = self.target = self.origin = self.cookies = self.forwarded_for = None
        self.if_none_match = self.accept_encoding = b""
        self.content_length = self.is_chunked = self.expects_continue = self.hosts = self.headers = self.size = 0
        self.names_connection = False

    cdef int add_header(self, bytes name, bytes value) except -1:
        self.headers += 1
        self.size += len(name) + len(value) + 4
        if self.size > MAX_HEAD_BYTES or self.headers > MAX_HEADERS:
            raise head_too_large()
        if is_named(name, "host", 4):
            self.hosts += 1
        elif is_named(name, "content-length", 14):
            self.content_length = strtoll(value, NULL, 10)
        elif is_named(name, "origin", 6):
            if self.origin is not None or len(value) > MAX_ORIGIN_BYTES:
                raise malformed("request_invalid", "the Origin header is repeated or too long")
            self.origin = value
        elif is_named(name, "x-forwarded-for", 15):
            self.forwarded_for = value if self.forwarded_for is None else self.forwarded_for + b"," + value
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
        return 0


@cython.final
cdef class Routes:
    def __init__(self, Pipeline pipeline not None, TrustedProxies proxies not None, pages, refresh, on_untrusted_proxy):
        """`pages(method, path, if_none_match, accept_encoding)` returns a whole response, or raises Refusal.

        `refresh()` updates the pipeline's sites, so that a site works from the moment that it is added.
        """
        self.pipeline = pipeline
        self.proxies = proxies
        self.pages = pages
        self.refresh = refresh
        self.on_untrusted_proxy = on_untrusted_proxy
        self.known_targets = {}

    cdef Identification dispatch(self, Head head, const Address* peer, Reply reply):
        """Either fills in the reply, or returns the Identification that will once it has had the body."""
        cdef Identification identification
        cdef Address client
        cdef Site site
        cdef int action
        cdef bytes origin = head.origin
        try:
            path, action, key = self.known_targets.get(head.target) or self._read_target(head.target)
            if action == PAGE:
                reply.data = fitted(self.pages(head.method, path, head.if_none_match, head.accept_encoding), head)
                return None
            if head.method != b"POST" and head.method != b"OPTIONS":
                raise Refusal(405, "method_not_allowed", "use POST", {"Allow": "POST, OPTIONS"})
            if key is None:
                raise Refusal(403, "public_api_key_required", "add ?key= and the site's public key")
            site = self.pipeline.sites.get(key)
            if site is None:
                self.refresh()
                site = self.pipeline.sites.get(key)
            if site is None:
                raise Refusal(403, "public_api_key_not_found", "no site has this public key")
            if origin is not None and not site.allows(origin):
                origin = None
                raise Refusal(403, "origin_not_allowed", "the page's origin is not one of the site's origins")
            if head.method == b"OPTIONS":
                reply.data = preflight(origin)
                return None
            if action == FORGET:
                reply.data = forget(site, origin)
                return None
            client = self._client(head, peer)
            identification = identification_for(self.pipeline, site, &client, reply)
        except Exception as error:
            reply.data = fitted(self.pipeline.refuse(error, origin), head)
            return None
        identification.origin = origin
        identification.cookies = head.cookies
        identification.wants_timing = action == IDENTIFY_WITH_TIMING
        return identification

    cdef tuple _read_target(self, bytes target):
        """The path, the action and the site's key. A site's target is parsed once."""
        try:
            parts = urlsplit(target.decode("latin-1"))
            query = dict(parse_qsl(parts.query, max_num_fields=64))
        except ValueError:
            raise malformed("request_invalid", "the request's target cannot be read") from None
        if parts.path not in ("/v1/identify", "/v1/forget"):
            return parts.path, PAGE, None
        cdef int action = IDENTIFY_WITH_TIMING if query.get("timing") == "1" else IDENTIFY
        read = None, FORGET if parts.path == "/v1/forget" else action, query["key"].encode() if "key" in query else None
        if len(self.known_targets) == REMEMBERED_TARGETS:
            self.known_targets.clear()
        if len(target) < 256:
            self.known_targets[target] = read
        return read

    cdef Address _client(self, Head head, const Address* peer) except *:
        cdef Address client = peer[0]
        if head.forwarded_for is None:
            return client
        if self.proxies.holds(peer):
            self.proxies.follow(span_of(head.forwarded_for), &client)
        else:
            self.on_untrusted_proxy()
        return client
