"""What must hold in Chromium, Firefox and WebKit alike."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.agent.calls import SLOW_TIMERS, get, renderings, signals
from tests.harness.processes import eventually
from tracio.signals import PROBES, SIGNALS, Asked, Type

HOSTILE_STYLE = """<style>
    html, div, iframe, canvas { display: none !important; }
    * { font: italic 700 9px/3 "DejaVu Serif" !important; letter-spacing: 7px !important; direction: rtl; zoom: 1.3; }
    @font-face { font-family: "Calibri"; src: local("DejaVu Serif"); }
    @font-face { font-family: "DejaVu Sans"; src: local("No Such Font"); }
</style><script>
    Object.assign(document.documentElement, { lang: "ja", dir: "rtl" });
    document.fonts.load("9px Calibri");
</script>"""
JSON_TYPES = {Type.STRING: (str,), Type.NUMBER: (int, float), Type.BOOLEAN: (bool,), Type.SET: (list,)}
JSON_TYPES[Type.LIST] = JSON_TYPES[Type.SET]


@pytest.fixture(params=["chromium", "firefox", "webkit"])
def tab(request, shop):
    if request.param == "chromium":
        tab = request.getfixturevalue("page")
        tab.console = lambda: [message.text for message in tab.console_messages()] + tab.page_errors()
    else:
        tab = request.getfixturevalue(request.param)
        tab.goto(shop)
    return tab


def test_a_reload_keeps_the_id_through_the_token(tab, shop, site):
    first = get(tab, site)
    tab.goto(shop)
    second = get(tab, site)
    assert (first["match"], second["match"]) == ("new", "token")
    assert second["visitor_id"] == first["visitor_id"]
    assert "token" not in first


def test_the_signals_are_those_of_the_table(tab, any_site):
    found = signals(tab, any_site)
    assert set(found) == {signal.name for signal in SIGNALS}
    for signal in SIGNALS:
        assert found[signal.name] is None or type(found[signal.name]) in JSON_TYPES[signal.type], signal.name
    for name in ("canvas", "audio", "fonts", "font_metrics", "math", "gpu_renderer", "timezone", "locale", "storage"):
        assert found[name], name


def test_automation_shows_in_the_probes_and_in_no_signal(tab, any_site):
    result = get(tab, any_site, details=True)
    assert set(result["probes"]) == {probe.name for probe in PROBES if probe.asked is Asked.ALWAYS}
    assert result["probes"]["webdriver"]
    assert result["probes"].keys().isdisjoint(result["signals"])


@pytest.fixture
def listener():
    """An endpoint of another origin, and the method, path and type of each request that reaches it."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            heard.append((self.command, self.path.partition("?")[0], self.headers["Content-Type"]))
            self.send_response(204)
            self.end_headers()

        do_OPTIONS = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", heard
        http.shutdown()


def test_posts_are_plain_text_and_need_no_preflight(tab, listener, any_site):
    endpoint, heard = listener
    get(tab, any_site, endpoint)
    tab.evaluate(
        "(options) => Tracio.start(options).forget()", {"publicKey": any_site.public_key, "endpoint": endpoint}
    )
    assert heard == [("POST", "/v1/identify", "text/plain"), ("POST", "/v1/forget", "text/plain")]


@pytest.fixture
def strict_shop(pages, server, agent_url):
    policy = f"default-src 'none'; img-src 'self'; script-src {server.url}; connect-src {server.url}; "
    return pages.add_page(agent_url, headers={"Content-Security-Policy": policy + "require-trusted-types-for 'script'"})


def test_a_strict_content_security_policy_changes_no_signal(tab, strict_shop, any_site):
    usual = signals(tab, any_site)
    tab.goto(strict_shop)
    assert signals(tab, any_site) == usual


@pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)
def test_the_console_stays_silent(tab, strict_shop, any_site):
    tab.goto(strict_shop)
    # A web font with a name that it looks for makes the agent use a frame, which the policy must allow too.
    tab.evaluate("""async () => { document.fonts.add(new FontFace("Roboto", "local(Roboto)")); }""")
    assert signals(tab, any_site)["fonts"]

    # Messages arrive late. Once this violation has shown, any of the agent's would have too.
    tab.evaluate("async () => { await fetch('/on-purpose').catch(() => {}); }")
    eventually(lambda: any("/on-purpose" in str(message) for message in tab.console()))
    assert [message for message in tab.console() if "/on-purpose" not in str(message)] == []


def test_hostile_css_and_web_fonts_change_no_rendering(tab, pages, agent_url, any_site):
    usual = renderings(tab, any_site)
    tab.goto(pages.add_page(agent_url, HOSTILE_STYLE))
    assert renderings(tab, any_site) == usual
    assert tab.evaluate("async () => document.querySelectorAll('iframe, div, canvas').length") == 0


def test_hostile_css_is_not_taken_for_a_blocker(webkit, shop, pages, agent_url, any_site):
    """In WebKit, because the other two never report blockers on a desktop."""
    webkit.goto(shop)
    assert signals(webkit, any_site)["blockers"] == []
    webkit.goto(pages.add_page(agent_url, HOSTILE_STYLE))
    assert signals(webkit, any_site)["blockers"] is None


def test_it_works_in_a_frame_of_another_origin(tab, pages, agent_url, any_site):
    usual = renderings(tab, any_site)
    report = f"""<script>{SLOW_TIMERS}
        onload = () => Tracio.start({{ publicKey: {json.dumps(any_site.public_key)} }})
        .get({{ details: true }}).catch(String).then((result) => parent.postMessage(result, "*"))</script>"""
    framed = tab.evaluate(
        """(src) => new Promise((resolve) => {
            onmessage = (event) => resolve(event.data);
            document.body.append(Object.assign(document.createElement("iframe"), { src }));
        })""",
        pages.add_page(agent_url, report).replace("127.0.0.1", "localhost"),
    )
    assert len(framed["visitor_id"]) == 20
    assert {name: framed["signals"][name] for name in usual} == usual
