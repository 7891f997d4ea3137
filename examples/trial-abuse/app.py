"""A sign-up page that gives each device one free trial. `sign_up` is all that it does about abuse."""

import argparse
import os
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urlsplit

from tracio_client import Backend

MAX_FORM_BYTES = 4096
MAX_EMAIL_LENGTH = 254
PAGE = Template((Path(__file__).parent / "page.html").read_text())
MESSAGES = {
    "allow": "Your free trial has started.",
    "review": "We need to check a few things first, and will write to you.",
    "block": "We could not check this device. Please try again.",
    "invalid": "Enter an email address.",
    "taken": "That address already has an account.",
}

accounts: dict[str, object] = {}  # by address; a real service has a table with a unique index


def sign_up(backend: Backend, email: str, event_id: str | None, address: str) -> str:
    """Returns a key of MESSAGES."""
    email = email.strip().lower()
    if "@" not in email or len(email) > MAX_EMAIL_LENGTH:  # first, since an allow uses up the device's trial
        return "invalid"
    account, decision = object(), None
    is_free = accounts.setdefault(email, account) is account  # of two sign-ups that race, one gets the name
    try:
        # Anyone can type a taken name, so that must not tie this device to its account.
        answer = backend.decide(event_id, linked_id=email, action="signup", ip_address=address, confirm=is_free)
        decision = answer.decision
    finally:
        if is_free and decision != "allow":
            del accounts[email]
    print(repr(email), decision, *(reason.code for reason in answer.reasons), flush=True)  # for staff alone
    return "taken" if decision == "allow" and not is_free else decision


def serve(options: argparse.Namespace, backend: Backend) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            self._show(200, urlsplit(self.path).query)

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            body = self.rfile.read(min(int(length), MAX_FORM_BYTES) if length.isdecimal() else 0)
            form = dict(parse_qsl(body.decode(errors="replace")))
            result = sign_up(backend, form.get("email", ""), form.get("event_id"), self.client_address[0])
            self._show(303, result)  # after a redirect, a reload does not send the used event ID again

        def _show(self, status: int, result: str) -> None:
            message = MESSAGES.get(result, "")
            values = {"message": message, "endpoint": options.endpoint, "public_key": options.public_key}
            self.send_response(status)
            if status == 303:
                self.send_header("Location", f"/?{result}")
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(PAGE.substitute({name: escape(text) for name, text in values.items()}).encode())

    print(f"Sign up at http://127.0.0.1:{options.port}", flush=True)
    ThreadingHTTPServer(("127.0.0.1", options.port), Handler).serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("public_key", help="the site's; its secret key goes in the variable SECRET_KEY")
    parser.add_argument("--endpoint", default="http://127.0.0.1:8080", help="tracio's public port")
    parser.add_argument("--api", default="http://127.0.0.1:8081", help="tracio's admin port")
    parser.add_argument("--port", type=int, default=8000, help="this app's")
    options = parser.parse_args()
    if not os.environ.get("SECRET_KEY"):
        parser.error("set SECRET_KEY to the site's secret key")
    serve(options, Backend(options.api, os.environ["SECRET_KEY"], on_outage="review", timeout=10))


if __name__ == "__main__":
    main()
