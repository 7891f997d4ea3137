"""A backend that asks for decisions."""

from urllib.parse import quote

import httpx
import msgspec

from tests.harness import devices
from tests.harness.processes import eventually
from tests.processes.admin.backend import Backend

ONE_TRIAL = """
[[rule]]
id = "one-trial"
when = 'action == "signup" && visitor.accounts > 1'
then = "block"
"""
HTTP = httpx.Client(timeout=30, limits=httpx.Limits(max_connections=None, keepalive_expiry=1))


def rule(name, when, then="block", **marks):
    extra = "".join(f"{mark} = true\n" for mark in marks)
    return f"[[rule]]\nid = '{name}'\nwhen = '''{when}'''\nthen = '{then}'\n{extra}"


def codes(answer, field="reasons"):
    return [reason["code"] for reason in answer.get(field, [])]


def outcome(answer):
    return answer["decision"], *codes(answer)


class Decider(Backend):
    def post(self, event, key=None, host=None, **body):
        event_id = quote(getattr(event, "event_id", event), safe="")
        headers = {"Authorization": f"Bearer {self.site.secret_key}", **({"Idempotency-Key": key} if key else {})}
        url = f"{(host or self.server).admin_url}/v4/events/{event_id}/decision"
        return HTTP.post(url, content=msgspec.json.encode(body), headers=headers)

    def decide(self, event, **options):
        response = self.post(event, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def sign_up(self, device, account, address=None, **options):
        return self.decide(self.visit(device, address), linked_id=account, action="signup", **options)

    def accounts(self, device=0, **options):
        """Of a visitor, once the counts can be trusted."""

        def whole():
            response = self.post(self.visit(device), **options)
            return response.status_code == 200 and not response.json().get("degraded") and response.json()

        return eventually(whole, 60, tolerate=Exception)["visitor"]["accounts"]

    def cleared(self, device=0, **signals):
        """A visit of that laptop with a new storage."""
        browser = self.server.client(self.site)
        return browser.identify(devices.laptop(device) | signals, headers={"X-Forwarded-For": devices.address(device)})

    def set(self, *flags):
        self.server.cli("site", "set", self.site.name, *flags)

    def export(self, **query):
        headers = {"Authorization": f"Bearer {self.site.secret_key}"}
        response = HTTP.get(f"{self.server.admin_url}/v4/export", params=query, headers=headers).raise_for_status()
        return msgspec.json.Decoder().decode_lines(response.content)

    def add_to_list(self, name, kind, value):
        return self.call("/v4/lists", "POST", {"list": name, "kind": kind, "value": value})
