"""Stage 5: a result or a refusal to the bytes of an HTTP response."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport lrintf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, strchr

from ..base.buffer cimport put, put_base64, put_bytes, put_decimal, put_int, put_text, span_of
from ..base.limits cimport TOKEN_LIFETIME_DAYS
from ..base.visitor cimport CERTAIN, NEW_MATCH, VISITOR_BYTES
from ..risk.findings cimport put_findings

import json
from email.utils import formatdate
from http import HTTPStatus

from ..base.errors import unavailable
from ..base.meters import STAGES
from ..events.table import MATCHES
from ..risk.table import Flag

cdef unsigned TAMPERING = Flag.TAMPERING
cdef tuple MATCH_NAMES = tuple([name.encode() for name in ("", *MATCHES)])
cdef bytes date = b""  # the header's line


cdef int update_date() except -1:
    """Call it every second."""
    global date
    date = f"Date: {formatdate(usegmt=True)}\r\n".encode()
    return 0


cdef bytes dated(bytes response):
    """For one that was made without `put_status`."""
    return with_headers(response, date)


cdef int put_fraction(Buffer out, int64_t number, int64_t unit) except -1:
    """`number / unit`, where the unit is a power of ten."""
    put_decimal(out, number // unit)
    put_int(out, c".", 1)
    while True:
        number = number % unit * 10
        put_int(out, c"0" + number // unit, 1)
        if number % unit == 0:
            return 0


cdef int put_visitor(Buffer out, Result result) except -1:
    put_text(out, ',"visitor_id":"')
    put(out, result.visitor_id.text, VISITOR_BYTES)
    put_text(out, '","visitor_found":')
    put_text(out, b"false" if result.match == NEW_MATCH else b"true")
    put_text(out, ',"confidence":')
    put_fraction(out, lrintf(result.confidence * CERTAIN), CERTAIN)
    put_text(out, ',"match":"')
    put_bytes(out, <bytes>MATCH_NAMES[result.match])
    put_text(out, '","first_seen_at":')
    put_decimal(out, result.first_seen_at)
    put_text(out, ',"last_seen_at":')
    if result.last_seen_at:
        put_decimal(out, result.last_seen_at)
    else:
        put_text(out, "null")
    if result.split:
        put_text(out, ',"split":true')
    return put_text(out, ',"degraded":true') if result.degraded else 0


cdef int put_risk(Buffer out, Result result) except -1:
    if result.measured & TAMPERING:
        put_text(out, b',"tampering":true' if result.flags & TAMPERING else b',"tampering":false')
    put_text(out, ',"suspect_score":')
    put_decimal(out, result.suspect_score)
    put_text(out, ',"risk":')
    return put_findings(out, result)


cdef int put_result(Buffer out, Site site, Result result, Span token) except -1:
    put_text(out, '{"event_id":"')
    site.event_ids.put(out, &result.visitor_id, result.timestamp, result.suffix)
    put_int(out, c'"', 1)
    if not site.hide_result:
        put_visitor(out, result)
    if site.show_risk:
        put_risk(out, result)
    if token.size:
        put_text(out, ',"token":"')
        put_base64(out, token.data, token.size)
        put_int(out, c'"', 1)
    return put_int(out, c"}", 1)


cdef int add_related(Buffer out, Result result) except -1:
    """To what `put_result` wrote, in a replay. A browser is never told of other visitors."""
    cdef const uint8_t* item = result.texts.data + result.related.start
    cdef unsigned i
    out.size -= 1  # the closing brace
    put_text(out, ',"related":[')
    for i in range(result.related.count):
        put_text(out, b',{"visitor_id":"' if i else b'{"visitor_id":"')
        put(out, item + 1, VISITOR_BYTES)
        put_text(out, '","reason":"')
        put(out, item + 2 + VISITOR_BYTES, item[0] - 1 - VISITOR_BYTES)
        put_text(out, '"}')
        item += 1 + item[0]
    return put_text(out, "]}")


cdef int put_status(Buffer out, int status, bytes origin) except -1:
    """The status line, the date, and leave for `origin` to read the answer."""
    if status == 200:
        put_text(out, "HTTP/1.1 200 OK\r\n")
    elif status == 503:
        put_text(out, "HTTP/1.1 503 Service Unavailable\r\n")
    else:
        put_bytes(out, f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n".encode())
    put_bytes(out, date)
    if origin is not None:
        put_text(out, "Access-Control-Allow-Origin: ")
        put_bytes(out, origin)
        put_text(out, "\r\nAccess-Control-Allow-Credentials: true\r\nVary: Origin\r\n")
    return 0


cdef int put_cookie(Buffer out, Site site, Span token) except -1:
    """If the site keeps tokens in a cookie. An empty token removes it."""
    if site.cookie_prefix is None:
        return 0
    put_text(out, "Set-Cookie: ")
    put_bytes(out, site.cookie_prefix)
    put_base64(out, token.data, token.size)
    put_bytes(out, site.cookie_attributes)
    put_text(out, "; Max-Age=")
    put_decimal(out, TOKEN_LIFETIME_DAYS * 86400 if token.size else 0)
    return put_text(out, "\r\n")


cdef int put_timing(Buffer out, const int64_t* stage_ns) except -1:
    cdef int stage
    put_text(out, "Access-Control-Expose-Headers: Server-Timing\r\nServer-Timing: ")
    for stage, name in enumerate(STAGES):
        put_bytes(out, f"{', ' if stage else ''}{name};dur=".encode())
        put_fraction(out, stage_ns[stage], 1000000)
    return put_text(out, "\r\n")


cdef bytes finish_json(Buffer head, Span body):
    put_text(head, "Content-Type: application/json\r\nContent-Length: ")
    put_decimal(head, body.size)
    put_text(head, "\r\n\r\n")
    cdef bytes whole = PyBytes_FromStringAndSize(NULL, head.size + body.size)
    memcpy(PyBytes_AS_STRING(whole), head.data, head.size)
    memcpy(PyBytes_AS_STRING(whole) + head.size, body.data, body.size)
    head.size = 0
    return whole


cdef bytes refusal_response(object refusal, bytes origin):
    cdef Buffer head = Buffer()
    cdef bytes body = json.dumps({"error": {"code": refusal.code, "message": refusal.message}}).encode()
    put_status(head, refusal.status, origin)
    for name, value in refusal.headers.items():
        put_bytes(head, f"{name}: {value}\r\n".encode())
    return finish_json(head, span_of(body))


cdef Buffer scratch = Buffer()
# Made before there is a date, and without its status line.
cdef bytes OVERLOADED = refusal_response(unavailable("the server is overloaded"), None).partition(b"\r\n")[2]


cdef bytes overloaded_response(bytes origin):
    put_status(scratch, 503, origin)
    put_bytes(scratch, OVERLOADED)
    return scratch.drain()


cdef bytes deep_probes_response(bytes origin):
    """Asks the agent to send the visit again with them. A status of 400 or more would show in the browser's console."""
    put_status(scratch, 202, origin)
    return finish_json(scratch, span_of(b'{"deep_probes":true}'))


cdef bytes with_headers(bytes response, bytes lines):
    """A copy with `lines` after the status line."""
    cdef const char* source = response
    cdef Py_ssize_t split = strchr(source, c"\n") + 1 - source
    cdef bytes whole = PyBytes_FromStringAndSize(NULL, len(response) + len(lines))
    cdef char* target = PyBytes_AS_STRING(whole)
    memcpy(target, source, split)
    memcpy(target + split, <const char*>lines, len(lines))
    memcpy(target + split + len(lines), source + split, len(response) - split)
    return whole
