"""A webhook's receiver, on loopback."""

import json
import ssl
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.harness.processes import eventually, free_port

HANG = 0  # in place of a status


class Post(NamedTuple):
    path: str
    headers: Message
    body: bytes
    status: int

    @property
    def document(self):
        return json.loads(self.body)

    @property
    def event_id(self):
        return (self.document.get("event") or self.document).get("event_id")


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, status=200, location="", certificate=()):
        super().__init__(("127.0.0.1", free_port()), _Handler)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/hook?of=tracio"
        self.status, self.location = status, location
        self.posts = []
        self.closing = threading.Event()

    @property
    def taken(self):
        return [post.event_id for post in self.posts if post.status == 200]

    def wait_for(self, event_id, status=200):
        """The first post about that event which was answered so."""
        return eventually(
            lambda: next((post for post in self.posts if (post.event_id, post.status) == (event_id, status)), None), 60
        )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.status
        self.server.posts.append(Post(self.path, self.headers, body, status))
        if status == HANG:
            self.server.closing.wait()
            self.close_connection = True
            return
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", self.server.location)
            self.send_header("Content-Length", "0")
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
