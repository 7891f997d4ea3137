"""A site's backend and its visitors, as the tests play them."""

import uuid
from urllib.parse import urlencode

import pytest

from tests.harness import devices
from tests.harness.server import Site
from tracio import ApiError
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site
from tracio.decisions.rules.stored import store

HOSTILE = "<img src=x onerror=alert(1)>\"'); DROP TABLE events; --\\\x00\t\n{{7*7}} é%"


class Backend:
    def __init__(self, server, site=None):
        """Give a site if the server is an earlier release, whose files this one must not edit."""
        self.server, self.site = server, site
        self.registry = Registry(Settings(data_dir=str(server.data_dir)))
        if site is None:
            made, secret_key = self.registry.edit(lambda control: add_site(control, uuid.uuid4().hex))
            self.site, self.site_id = Site(made.name, made.public_key, secret_key), made.id
        self._browsers = {}

    def visit(self, device=0, address=None, **context):
        """Each number is one simulated laptop, which keeps its token."""
        if device not in self._browsers:
            self._browsers[device] = self.server.client(self.site)
        headers = {"X-Forwarded-For": address or devices.address(device)}
        return self._browsers[device].identify(devices.laptop(device), headers=headers, **context)

    def call(self, path, method="GET", body=None, **query):
        return self.server.api(self.site, f"{path}?{urlencode(query)}", method, body)

    def event(self, result):
        return self.server.event(self.site, result.event_id)

    def patch(self, result, **fields):
        self.call(f"/v4/events/{result.event_id}", "PATCH", fields)

    def found(self, **query):
        return [event["event_id"] for event in self.call("/v4/events", **query)["events"]]

    def decide(self, result, linked_id=None, **question):
        return self.call(f"/v4/events/{result.event_id}/decision", "POST", {"linked_id": linked_id, **question})

    def pair(self, device, linked_id):
        """A visit that the backend allows as that account."""
        result = self.visit(device)
        assert self.decide(result, linked_id)["decision"] == "allow"
        return result

    def set_rules(self, text):
        self.registry.edit(lambda control: store(control, self.site.name, text))

    def refusal(self, *arguments, **query):
        with pytest.raises(ApiError) as raised:
            self.call(*arguments, **query)
        return raised.value


def ids(*results):
    return [result.event_id for result in results]
