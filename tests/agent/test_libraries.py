"""Real libraries that sites load, and that change what the agent sees."""

import json

from tests.agent.calls import get
from tests.node import HERE

MODULES = HERE / "node_modules"
REPLACE_CORES = "Object.defineProperty(Navigator.prototype, 'hardwareConcurrency', { get: () => %s })"


def test_recording_canvases_with_rrweb_changes_no_signal_or_probe(open_page, pages, agent_url, shop, any_site):
    rrweb = pages.add_file("/rrweb.js", (MODULES / "rrweb/dist/rrweb.umd.min.cjs").read_text(), "text/javascript")
    markup = f'<script src="{rrweb}"></script><script>rrweb.record({{ emit() {{}}, recordCanvas: true }})</script>'
    recorded = open_page(pages.add_page(agent_url, markup))
    recorded.wait_for_function("!`${WebGL2RenderingContext.prototype.getParameter}`.includes('[native code]')")
    usual, found = (get(page, any_site, details=True) for page in (open_page(shop), recorded))
    assert (found["signals"], found["probes"]) == (usual["signals"], usual["probes"])


def test_a_replaced_detail_counts_if_it_lies_or_reaches_into_frames(page, shop, any_site):
    def is_patched():
        return get(page, any_site, details=True)["probes"]["patched_details"]

    cores = page.evaluate("navigator.hardwareConcurrency")
    page.evaluate(f"void {REPLACE_CORES % cores}")
    assert not is_patched()
    page.evaluate(f"void {REPLACE_CORES % (cores + 2)}")
    assert is_patched()
    page.add_init_script(REPLACE_CORES % cores)
    page.goto(shop)
    assert is_patched()


def test_under_partytown_the_agent_says_that_it_cannot_work(open_page, pages, agent_url, server, site):
    for path in (MODULES / "@qwik.dev/partytown/lib").glob("*.js"):
        pages.add_file(f"/~partytown/{path.name}", path.read_text(), "text/javascript")
    call = f"""Tracio.start({{ publicKey: "{site.public_key}" }}).get().catch(({{ code }}) => code)
        .then((outcome) => fetch("/report", {{ method: "POST", body: JSON.stringify(outcome) }}))"""
    markup = f'<script type="text/partytown" src="{agent_url}"></script><script type="text/partytown">{call}</script>'
    page = open_page("about:blank")
    with page.expect_console_message(lambda message: "Partytown" in message.text and "tracio" in message.text):
        page.goto(pages.add_page("/~partytown/partytown.js", markup))
    assert json.loads(pages.reports.get(timeout=30)) == "unsupported_context"
    assert server.api(site, "/v4/events?limit=1")["events"] == []
