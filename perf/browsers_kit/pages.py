"""A customer's web site: pages on a loopback origin other than the tracio server's."""

import queue
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self


class Pages:
    def __init__(self) -> None:
        files: dict[str, tuple[bytes, Mapping[str, str]]] = {"/favicon.ico": (b"", {})}
        reports: queue.SimpleQueue[bytes] = queue.SimpleQueue()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                file = files.get(self.path.partition("?")[0])
                body, headers = file or (b"", {})
                self.send_response(200 if file else 404)
                for name, value in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self) -> None:
                if self.path != "/report":
                    return self.send_error(501)
                reports.put(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(204)
                return self.end_headers()

            def log_message(self, format: str, *args: object) -> None:
                pass

        self.reports = reports  # what pages have posted to /report
        self._files = files
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add_file(self, path: str, text: str, content_type: str, headers: Mapping[str, str] | None = None) -> str:
        """Serve `text` at `path`, and return its URL."""
        self._files[path] = (text.encode(), {"Content-Type": f"{content_type}; charset=utf-8", **(headers or {})})
        return self.url + path

    def add_page(self, script_url: str, markup: str = "", headers: Mapping[str, str] | None = None) -> str:
        """Serve a new page that loads one script, and return its URL."""
        html = f'<!doctype html><title>Shop</title><body>{markup}<script src="{script_url}"></script>'
        return self.add_file(f"/{len(self._files)}.html", html, "text/html", headers)
