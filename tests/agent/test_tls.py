"""Real handshakes through deploy/nginx.conf: the three browsers, and scripts that copy Chromium's request."""

import json
import ssl
import subprocess
import urllib.request

import pytest

from tests.agent.drivers import program
from tests.harness import devices
from tests.harness.proxies import shipped_nginx
from tests.harness.server import Tracio

NODE = """const [url, path, headers] = process.argv.slice(1);
fetch(url, { method: "POST", body: require("fs").readFileSync(path), headers: JSON.parse(headers) })
  .then((response) => response.text()).then(console.log);"""


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nginx")
    with (
        Tracio(tmp_path_factory.mktemp("tls") / "data", "--tls-header", "X-TLS-Ciphers", workers=1) as server,
        shipped_nginx(directory, server.port) as running,
    ):
        running.server, running.site, running.url = server, server.add_site(), f"https://127.0.0.1:{running.port}"
        running.certificate = directory / "certificate.pem"
        yield running


def judged(nginx, answer):
    event = nginx.server.event(nginx.site, answer["event_id"])
    assert event["tracio"]["tls"][0].isdigit()
    return event, [each["code"] for each in event["tracio"]["risk"]]


@pytest.fixture
def tab(request, chromium):
    if request.param != "chromium":
        yield request.getfixturevalue(request.param)
        return
    with chromium.new_context(ignore_https_errors=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("tab", ["chromium", "firefox", "webkit"], indirect=True)
def test_a_browsers_own_handshake_fits(nginx, tab):
    tab.goto(f"{nginx.url}/")
    answer = tab.evaluate("publicKey => Tracio.start({ publicKey }).get()", nginx.site.public_key)
    assert "tls_mismatch" not in judged(nginx, answer)[1]


@pytest.mark.parametrize("client", ["curl", "python", "node"])
def test_a_script_that_copies_all_else_is_found_by_its_handshake(nginx, client, tmp_path):
    signals, url = devices.honest(devices.laptop()), f"{nginx.url}/id/v1/identify?key={nginx.site.public_key}"
    headers = devices.browser_headers(signals) | {"X-TLS-Ciphers": "t13d1516h2_8daaf6152771_02713d6af862"}
    (path := tmp_path / "body").write_bytes(nginx.server.client(nginx.site).seal(signals))
    if client == "python":
        context = ssl.create_default_context(cafile=nginx.certificate)
        with urllib.request.urlopen(urllib.request.Request(url, path.read_bytes(), headers), context=context) as reply:
            printed = reply.read()
    else:
        lines = [f"-H{name}: {value}" for name, value in headers.items()]
        arguments = {
            "curl": ["--silent", "--cacert", nginx.certificate, "--data-binary", f"@{path}", *lines, url],
            "node": ["-e", NODE, url, path, json.dumps(headers)],
        }
        environment = {"NODE_EXTRA_CA_CERTS": str(nginx.certificate)}
        printed = subprocess.check_output([program(client), *arguments[client]], env=environment)
    event, codes = judged(nginx, json.loads(printed))
    assert (codes, event["bot"], event["tampering"]) == (["tls_mismatch"], "not_detected", False)
