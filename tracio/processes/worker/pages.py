"""Everything on the public port but identification: the agent, the keys, health and the demo."""

import base64
import gzip
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

from tracio._core.base.errors import Refusal
from tracio.control.document import ServerKey

KEY_PLACEHOLDER = b"/* server key */ null"  # agent/build.js writes it outside the minified code

_JSON = "application/json"
_SCRIPT = "text/javascript; charset=utf-8"
_DEMO_FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/demo": ("demo.html", "text/html; charset=utf-8"),
    "/demo.js": ("demo.js", _SCRIPT),
    "/demo.css": ("demo.css", "text/css; charset=utf-8"),
}
_FOR_ANY_PAGE = {"Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin"}


class Page(NamedTuple):
    """A resource's responses, each whole and ready to send."""

    etag: bytes
    plain: bytes
    gzipped: bytes
    unchanged: bytes


def _page(body: bytes, content_type: str, cache: str, extra: Mapping[str, str]) -> Page:
    etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
    common = {"ETag": f"W/{etag}", "Cache-Control": cache, "Vary": "Accept-Encoding", **extra}
    typed = {**common, "Content-Type": content_type, "X-Content-Type-Options": "nosniff"}
    packed = gzip.compress(body, mtime=0)
    plain = _head("200 OK", {**typed, "Content-Length": len(body)}) + body
    gzipped = _head("200 OK", {**typed, "Content-Encoding": "gzip", "Content-Length": len(packed)}) + packed
    return Page(etag.encode(), plain, min(plain, gzipped, key=len), _head("304 Not Modified", common))


def _head(status: str, headers: Mapping[str, object]) -> bytes:
    return "\r\n".join(
        [f"HTTP/1.1 {status}", *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
    ).encode()


class Pages:
    def __init__(self, admin_port: int = 0) -> None:
        self.is_ready = False
        self._agent = (files("tracio.agent") / "agent.js").read_bytes()
        if (found := self._agent.count(KEY_PLACEHOLDER)) != 1:
            raise RuntimeError(
                f"agent.js must have one place for the server's key, but has {found}; "
                "reinstall tracio, or run `make agent` in a checkout"
            )
        self._pages = dict.fromkeys(("/healthz", "/readyz"), _page(b'{"status":"ok"}', _JSON, "no-store", {}))
        policy = {"Content-Security-Policy": "default-src 'self'; worker-src blob:"}  # a deep probe starts a worker
        for path, (name, content_type) in _DEMO_FILES.items():
            text = (files("tracio.agent") / name).read_bytes().replace(b"{admin port}", b"%d" % admin_port)
            self._pages[path] = _page(text, content_type, "no-cache", policy)

    def set_key(self, key: ServerKey) -> None:
        point = base64.urlsafe_b64encode(key.public_point()).rstrip(b"=").decode()
        published = json.dumps({"key_id": key.id, "public_key": point}).encode()
        agent = self._agent.replace(KEY_PLACEHOLDER, published)
        self._pages["/v1/keys"] = _page(published, _JSON, "no-cache", _FOR_ANY_PAGE)
        self._pages["/v1/agent.js"] = _page(agent, _SCRIPT, "public, max-age=3600", _FOR_ANY_PAGE)

    def __call__(self, method: bytes, path: str, if_none_match: bytes, accept_encoding: bytes) -> bytes:
        page = self._pages.get(path)
        if page is None:
            raise Refusal(404, "not_found", "there is no such route")
        if method not in (b"GET", b"HEAD"):
            raise Refusal(405, "method_not_allowed", "use GET", {"Allow": "GET, HEAD"})
        if path == "/readyz" and not self.is_ready:
            raise Refusal(503, "service_unavailable", "the server is stopping", {"Retry-After": 1})
        if page.etag in if_none_match:
            return page.unchanged
        return page.gzipped if b"gzip" in accept_encoding else page.plain
