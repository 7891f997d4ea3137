"""Pages that make the agent's work hard: old libraries, many WebGL contexts, prerendering, going back."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from perf.browsers_kit.chromium import launch_options
from tests.agent.calls import SLOW_TIMERS, get
from tests.agent.test_engines import tab  # noqa: F401

REPORT_TIMEOUT_S = 60
OLD_LIBRARIES = Path(__file__).with_name("old_libraries.js").read_text()
# Drivers need the built-ins too, so these pages call the agent themselves and post what it says.
PRELUDE = f"""<!doctype html><body><script>
    {SLOW_TIMERS}
    const encode = JSON.stringify;
    const report = (value) =>
        fetch("/report", {{ method: "POST", body: encode(value, function (key) {{ return this[key]; }}) }});
    const identify = (agent, options) => agent.get({{ details: true, ...options }}).catch(String);
</script>"""
CONTEXTS = """async (count) => {
    for (let i = 0; i < count; i++) {
        const canvas = document.body.appendChild(document.createElement("canvas"));
        (window.contexts ??= []).push(canvas.getContext("webgl"));
    }
    return contexts.filter((context) => context.isContextLost()).length;
}"""


@pytest.fixture
def add_page(pages, agent_url, site):
    """A page whose script has an `agent`. The markup comes before the agent loads."""

    def add(name, script, markup=""):
        html = f"""{PRELUDE}{markup}<script src="{agent_url}"></script><script>
            const agent = Tracio.start({{ publicKey: "{site.public_key}" }});
            {script}</script>"""
        return pages.add_file(f"/{site.name}-{name}", html, "text/html")

    return add


@pytest.fixture
def next_report(pages):
    return lambda: json.loads(pages.reports.get(timeout=REPORT_TIMEOUT_S))


def test_old_libraries_change_no_signal_probe_or_tag(tab, add_page, next_report, server, site):  # noqa: F811
    call = "identify(agent, { tags: { cart: [1, ['a']], at: new Date(0), own: { toJSON: () => 7 } } }).then(report)"
    old = add_page("old", f"(async () => {{ await agent.get(); {call} }})()", f"<script>{OLD_LIBRARIES}</script>")
    tab.goto(add_page("plain", f"identify(agent).then(report).then(() => (location = '{old}'))"))
    usual, found = next_report(), next_report()
    assert found["signals"] == usual["signals"]
    assert found["probes"] | {"private_window": None} == usual["probes"] | {"private_window": None}  # it may be late
    assert (found["match"], found["visitor_id"]) == ("token", usual["visitor_id"])
    assert found["timings"].keys() == usual["timings"].keys()
    event = server.api(site, f"/v4/events/{found['event_id']}")
    assert event["tags"] == {"cart": [1, ["a"]], "at": "1970-01-01T00:00:00.000Z", "own": 7}


@pytest.mark.parametrize("tab", ["chromium", "webkit"], indirect=True)
def test_a_page_keeps_its_sixteen_webgl_contexts(tab, any_site):  # noqa: F811
    tab.evaluate(CONTEXTS, 1)
    assert get(tab, any_site, details=True)["signals"]["gpu_renderer"]
    assert tab.evaluate(CONTEXTS, 15) == 0
    assert tab.evaluate(CONTEXTS, 1) == 1  # so sixteen is this browser's limit


def test_a_page_that_already_uses_sixteen_keeps_them_and_its_signals(open_page, shop, any_site):
    usual, page = get(open_page(shop), any_site, details=True), open_page(shop)
    assert page.evaluate(CONTEXTS, 16) == 0
    assert get(page, any_site, details=True)["signals"] == usual["signals"]
    assert page.evaluate(CONTEXTS, 0) == 0


@contextmanager
def undriven_chromium(url, profile):
    """A driver turns off prerendering and the back-forward cache."""
    options = launch_options()
    flags = ["--headless", "--no-sandbox", "--no-first-run", f"--user-data-dir={profile}", *options["args"]]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([options["executable_path"], *flags, url], start_new_session=True, **quiet) as process:
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_prerendered_page_makes_no_visit_until_it_is_shown(add_page, next_report, server, site, tmp_path):
    ahead = add_page(
        "ahead",
        """const wasPrerendered = document.prerendering;
        let shownAt;
        document.addEventListener("prerenderingchange", () => (shownAt = Date.now()));
        identify(agent).then((result) => report({ ...result, wasPrerendered, shownAt }));
        setTimeout(() => (localStorage.ready = true), 100);""",
    )
    first = add_page(
        "first",
        f"""identify(agent).then(report).then(() => {{
            const text = JSON.stringify({{ prerender: [{{ urls: ["{ahead}"] }}] }});
            document.body.append(Object.assign(document.createElement("script"), {{ type: "speculationrules", text }}));
            const poll = setInterval(() => localStorage.ready && (clearInterval(poll), (location = "{ahead}")), 50);
        }})""",
    )
    with undriven_chromium(first, tmp_path):
        usual, found = next_report(), next_report()
    assert found["wasPrerendered"]
    assert (found["match"], found["visitor_id"]) == ("token", usual["visitor_id"])
    assert (found["signals"], found["probes"]) == (usual["signals"], usual["probes"])
    assert server.api(site, f"/v4/events/{found['event_id']}")["timestamp"] >= found["shownAt"]


def test_a_page_restored_from_the_back_forward_cache_goes_on_with_the_latest_token(
    add_page, next_report, server, site, tmp_path
):
    other = add_page("other", "agent.forget().then(() => identify(agent)).then(report).then(() => history.back())")
    first = add_page(
        "first",
        f"""onpageshow = async ({{ persisted }}) => {{
            await report({{ ...(await identify(agent)), persisted }});
            if (!persisted) setTimeout(() => (location = "{other}"), 10);
        }}""",
    )
    with undriven_chromium(first, tmp_path):
        before, between, restored = next_report(), next_report(), next_report()
    assert restored["persisted"]
    assert (restored["match"], restored["visitor_id"]) == ("token", before["visitor_id"])
    assert restored["signals"] == before["signals"]
    assert restored["confidence"] == between["confidence"] < 1  # the second token's, and not the first's
    assert server.api(site, f"/v4/events/{restored['event_id']}")["replayed"] is False
