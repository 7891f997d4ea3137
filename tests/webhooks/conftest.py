import json

import pytest

from tests.harness.server import Tracio
from tests.processes.admin.backend import Backend
from tracio.control.webhooks import add_webhook


class Hooked(Backend):
    def hook(self, url, when="", decisions=False):
        return self.registry.edit(lambda control: add_webhook(control, self.site.name, url, when, decisions=decisions))

    def cli(self, action, *arguments):
        return self.server.cli("webhook", action, self.site.name, *arguments)

    def listed(self):
        return {each["id"]: each for each in json.loads(self.cli("list", "--json"))}

    def metric(self, name, webhook):
        return self.server.metrics().get(f'tracio_webhook_{name}{{webhook="{webhook.id}"}}')


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    sooner = {"tracio.webhooks.queue.FIRST_RETRY_MS": 500, "tracio.webhooks.queue.MAX_RETRY_MS": 2_000}
    with Tracio(tmp_path_factory.mktemp("webhooks") / "data").with_constants(sooner) as running:
        yield running


@pytest.fixture
def backend(own_server):
    return Hooked(own_server)
