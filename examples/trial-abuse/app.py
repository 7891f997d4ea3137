"""A sign-up page that gives each device one free trial. It needs only the standard library."""

import argparse
import json
import os
import sqlite3
import time
import urllib.error
import urllib.request
from contextlib import closing
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

HERE = Path(__file__).parent
MAX_FORM_BYTES = 4096
MAX_EMAIL_LENGTH = 254
MAX_ALIASES = 10
LIKELY = 0.5  # a refused match this probable counts as the same device: a trial is cheap to refuse
TRIAL_TAKEN = "This device has already had a free trial."


class Refused(Exception):
    pass


class Trials:
    def __init__(self, options: argparse.Namespace, secret_key: str) -> None:
        self._options = options
        self._secret_key = secret_key
        with closing(sqlite3.connect(options.database)) as db:
            db.executescript((HERE / "schema.sql").read_text())

    def start(self, email: str, event_id: str) -> None:
        """Raises Refused. The browser supplies only the event_id; every fact comes from the server."""
        if "@" not in email or len(email) > MAX_EMAIL_LENGTH or not event_id:
            raise Refused("Enter an email address, with scripts switched on.")
        path = f"/v4/events/{quote(event_id, safe='')}"
        event = self._call(path)
        if time.time() - event["timestamp"] / 1000 > self._options.max_age:
            raise Refused("This identification is too old. Please try again.")
        if event["replayed"] or event["tracio"]["degraded"]:
            raise Refused("We could not check this device. Please try again.")
        aliases = self._aliases(event["identification"]["visitor_id"])
        # Unique keys in one transaction, so that two sign-ups that race cannot both succeed.
        with closing(sqlite3.connect(self._options.database)) as db, db:
            _claim(db, "used_events", [event_id], email, "This identification has been used before.")
            _claim(db, "devices", aliases, email, TRIAL_TAKEN)
            self._call(path, "PATCH", {"linked_id": email})

    def _aliases(self, visitor_id: str) -> list[str]:
        """The visitor, and those that it was nearly matched to when it was new.

        Alternating two browser profiles looks like two identical devices, after which tracio stops matching that
        configuration and hands out new IDs. The first event of each such ID says so, and names the closest visitor.
        """
        aliases = [visitor_id]
        while len(aliases) <= MAX_ALIASES:
            query = urlencode({"visitor_id": aliases[-1], "start": 0, "reverse": "true", "limit": 1})
            first: dict[str, Any] = next(iter(self._call(f"/v4/events?{query}")["events"]), {})
            closest = first.get("supplementary_id_high_recall")
            if not closest or closest["visitor_id"] in aliases:
                return aliases
            if not first["tracio"]["crowd"] and closest["confidence"]["score"] < LIKELY:
                return aliases
            aliases.append(closest["visitor_id"])
        raise Refused(TRIAL_TAKEN)

    def _call(self, path: str, method: str = "GET", body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self._secret_key}"}
        request = urllib.request.Request(self._options.api + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                return json.loads(response.read() or "null")
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 404:
                raise Refused("This identification is unknown.") from None
            raise Refused("We could not check this device. Please try again.") from None


def _claim(db: sqlite3.Connection, table: str, keys: list[str], email: str, refusal: str) -> None:
    try:
        db.executemany(f"INSERT INTO {table} VALUES (?, ?)", [(key, email) for key in keys])
    except sqlite3.IntegrityError:
        raise Refused(refusal) from None


def serve(options: argparse.Namespace, trials: Trials) -> None:
    template = Template((HERE / "page.html").read_text())

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            self._show(200, "")

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            body = self.rfile.read(min(int(length), MAX_FORM_BYTES) if length.isdecimal() else 0)
            form = {name: values[0] for name, values in parse_qs(body.decode(errors="replace")).items()}
            try:
                trials.start(form.get("email", ""), form.get("event_id", ""))
            except Refused as refusal:
                self._show(403, str(refusal))
            else:
                self._show(200, f"Your free trial has started, {form['email']}.")

        def _show(self, status: int, message: str) -> None:
            values = {"message": message, "endpoint": options.endpoint, "public_key": options.public_key}
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(template.substitute({name: escape(text) for name, text in values.items()}).encode())

    print(f"Sign up at http://127.0.0.1:{options.port}", flush=True)
    ThreadingHTTPServer(("127.0.0.1", options.port), Handler).serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("public_key", help="the site's; its secret key goes in the variable SECRET_KEY")
    parser.add_argument("--endpoint", default="http://127.0.0.1:8080", help="tracio's public port")
    parser.add_argument("--api", default="http://127.0.0.1:8081", help="tracio's admin port")
    parser.add_argument("--port", type=int, default=8000, help="this app's")
    parser.add_argument("--database", default="trials.sqlite", help="where trials are recorded")
    parser.add_argument("--max-age", type=float, default=120, help="seconds for which an event_id is accepted")
    options = parser.parse_args()
    if not os.environ.get("SECRET_KEY"):
        parser.error("set SECRET_KEY to the site's secret key")
    serve(options, Trials(options, os.environ["SECRET_KEY"]))


if __name__ == "__main__":
    main()
