"""A person at a simulated browser, who uses each framework's own forms or calls."""

import itertools
import json
import re
import ssl

import httpx

from tests.harness import devices

PASSWORD = "correct horse battery"
FORGED = f"1790000000000.{'A' * 43}"
FRESH = object()

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the certificates for each person is slow
_numbers = itertools.count(1)


def new_address(domain="example.com"):
    return f"person{next(_numbers)}@{domain}"


class Person:
    """Each call sends a fresh event ID, or the `event` that it is given; None sends no such field."""

    def __init__(self, app, like=None, **settings):
        self.app, self.number = app, like.number if like else next(_numbers)
        self.agent = app.server.client(app.site)
        headers = {"Origin": app.url, "X-Settings": json.dumps(settings)}
        self.http = httpx.Client(
            base_url=app.url, headers=headers, follow_redirects=True, trust_env=False, timeout=60, verify=_NO_TLS
        )

    def event_id(self, event=FRESH):
        if event is not FRESH:
            return event
        self.visit = self.agent.identify(devices.laptop(self.number), headers=devices.behind(self.number))
        return self.visit.event_id

    @property
    def user(self):
        return (self.http.get(self.session_path).json() or {}).get("user")

    @property
    def account(self):
        return (self.user or {}).get("email")

    def open(self, url):
        return self.http.get(url, headers={"Accept": "text/html"})

    def submit(self, url, event=FRESH, **fields):
        fields |= {} if (event_id := self.event_id(event)) is None else {"tracio_event_id": event_id}
        return self.http.post(url, data=fields, headers={"Accept": "text/html"} | self.csrf())

    def call(self, path, event=FRESH, headers=(), **fields):
        event_header = {} if (event_id := self.event_id(event)) is None else {"X-Tracio-Event": event_id}
        return self.http.post(path, json=fields, headers=dict(headers) | event_header | self.csrf())

    def csrf(self):
        return {}

    def leave(self):
        self.http.cookies.clear()

    def join(self, domain="example.com"):
        """Signs up, and returns the address."""
        self.sign_up(email := new_address(domain))
        assert self.account == email
        self.linked_id = self.user["id"]
        self.leave()
        return email

    def device_ids(self):
        return re.findall(r'name="id" value="(.*?)"', self.open(self.devices_path).text)

    def actions(self):
        found = self.app.decisions(visitor_id=self.visit.visitor_id)
        return [(each["action"], each["decision"]) for each in found]


class DjangoPerson(Person):
    session_path, devices_path, revoke_path = "/who/", "/tracio/devices/", "/tracio/devices/"
    identify_path, resume_path = "/tracio/identify/", "/tracio/identify/"
    reset_path = "/accounts/password_reset/"

    def csrf(self):
        if "csrftoken" not in self.http.cookies:
            self.http.get(self.identify_path)
        return {"X-CSRFToken": self.http.cookies["csrftoken"]}

    def sign_up(self, email, event=FRESH, path="/accounts/signup/", **more):
        return self.submit(path, event, username=email, email=email, password1=PASSWORD, password2=PASSWORD, **more)

    def log_in(self, email, password=PASSWORD, event=FRESH, path="/accounts/login/", **more):
        return self.submit(path, event, username=email, login=email, password=password, **more)

    def enter(self, code):
        return self.submit("/tracio/code/", None, code=code)

    def ask_for_reset(self, email, event=FRESH):
        return self.submit(self.reset_path, event, email=email)

    def reset(self, link, password):
        names = "new_password1", "new_password2", "password1", "password2"
        return self.submit(self.open(link).url, None, **dict.fromkeys(names, password))


class AllauthPerson(DjangoPerson):
    reset_path = "/accounts/password/reset/"


class BetterAuthPerson(Person):
    session_path, devices_path = "/api/auth/get-session", "/api/auth/tracio/devices"
    identify_path, resume_path = "/api/auth/tracio/identify", "/api/auth/tracio/resume"
    revoke_path = "/api/auth/tracio/revoke-device"

    def sign_up(self, email, event=FRESH, **more):
        return self.call("/api/auth/sign-up/email", event, name="Ann", email=email, password=PASSWORD, **more)

    def log_in(self, email, password=PASSWORD, event=FRESH, **more):
        return self.call("/api/auth/sign-in/email", event, email=email, password=password, **more)

    def enter(self, code):
        return self.submit("/api/auth/tracio/verify-code", None, code=code)

    def ask_for_reset(self, email, event=FRESH):
        return self.call("/api/auth/request-password-reset", event, email=email, redirectTo="/")

    def reset(self, link, password):
        return self.call(
            "/api/auth/reset-password", None, token=self.open(link).url.params["token"], newPassword=password
        )


def gist(response, *names):
    """All that an answer shows, less what is random and the names that were typed."""
    text = re.sub(r"\w{32,}|\d{4}-\d\d-\d\dT[\d:.]+Z", "", response.text)
    for name in names:
        text = text.replace(name, "")
    steps = [*response.history, response]
    cookies = [sorted(each.partition("=")[0] for each in step.headers.get_list("Set-Cookie")) for step in steps]
    return [(step.status_code, step.url.path) for step in steps], cookies, text
