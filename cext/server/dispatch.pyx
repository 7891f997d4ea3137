"""What a request asks for, by its path. Identification is served here; every other path goes to a Python callable."""

cimport cython

from ..base.buffer cimport Buffer, Span, put_text, span_of
from ..identity.site cimport Site
from .answer cimport dated, deep_probes_response, put_cookie, put_status
from .pipeline cimport identification_for

from urllib.parse import parse_qsl, urlsplit

from ..base.errors import Refusal, malformed

cdef enum:
    REMEMBERED_TARGETS = 1024

cdef enum:
    PAGE, IDENTIFY, FORGET
    # Bits that a query adds to IDENTIFY.
    WITH_TIMING = 4
    WITH_DEFAULT_PROBES = 8  # from an agent that can run the deep ones, if asked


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


cdef object foreign_origin(bytes origin):
    return Refusal(
        403,
        "origin_not_allowed",
        f"the origin {origin.decode('latin-1')} is not one of this site's; allow it with `tracio site set NAME "
        "--origin ...`, naming every origin to keep, or use a second site for development",
    )


cdef bytes fitted(bytes response, Head head):
    return response[:response.index(b"\r\n\r\n") + 4] if head.method == b"HEAD" else response


@cython.final
cdef class Dispatcher:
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
                page = self.pages(head.method, path, head.if_none_match, head.accept_encoding)
                reply.data = dated(fitted(page, head))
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
            if origin is not None and not site.allows(origin, head.host):
                origin = None
                raise foreign_origin(head.origin)
            if head.method == b"OPTIONS":
                reply.data = preflight(origin)
                return None
            if action == FORGET:
                reply.data = forget(site, origin)
                return None
            if action & WITH_DEFAULT_PROBES and site.deep_probes:
                reply.data = deep_probes_response(origin)
                return None
            client = self._client(head, peer)
            identification = identification_for(self.pipeline, site, &client, reply)
        except Exception as error:
            reply.data = fitted(self.pipeline.refuse(error, origin), head)
            return None
        identification.origin = origin
        identification.cookies = head.cookies
        identification.sender = head.sender
        if head.sender.tls is not None and not self.proxies.holds(peer):
            head.sender.tls = None
        if head.signature_headers is not None:
            identification.target, identification.signed_headers = head.target, head.signable_headers()
        identification.wants_timing = action & WITH_TIMING != 0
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
        cdef int action = IDENTIFY | (WITH_TIMING if query.get("timing") == "1" else 0)
        action |= WITH_DEFAULT_PROBES if query.get("probes") == "default" else 0
        read = None, FORGET if parts.path == "/v1/forget" else action, query["key"].encode() if "key" in query else None
        if len(self.known_targets) == REMEMBERED_TARGETS:
            self.known_targets.clear()
        if len(target) < 256:
            self.known_targets[target] = read
        return read

    cdef Address _client(self, Head head, const Address* peer) except *:
        cdef Address client = peer[0]
        if head.forwarded is None:
            return client
        if self.proxies.holds(peer):
            self.proxies.follow(span_of(head.forwarded), &client)
        else:
            self.on_untrusted_proxy()
        return client
