"""The React hook, in a development build with strict mode, and the manual's recipe for Next.js."""

import json
import shutil
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from tests.agent.test_package import AGENT_DIR, ROOT, output
from tests.harness import devices
from tests.harness.processes import eventually
from tests.test_readme import blocks, filled


@pytest.fixture
def folder(tmp_path, server, site):
    shutil.copytree(AGENT_DIR, tmp_path / "node_modules/tracio-agent")
    for name in ("react", "react-dom", "scheduler"):
        (tmp_path / "node_modules" / name).symlink_to(ROOT / "tests/node/node_modules" / name)
    shutil.copy(ROOT / "tests/node/react_app.jsx", tmp_path)
    form, route = (filled(each, server, site) for each in blocks("docs/frameworks.md", "jsx"))
    (tmp_path / "sign-up.jsx").write_text(form.replace("https://id.example.com", server.url))
    (tmp_path / "route.mjs").write_text(route)
    return tmp_path


def test_it_renders_on_a_server_hydrates_and_makes_one_event_a_call(folder, server, site, pages, open_page):
    def bundle(*flags):
        values = [f"--define:ENDPOINT={json.dumps(server.url)}", f"--define:PUBLIC_KEY={json.dumps(site.public_key)}"]
        esbuild = str(ROOT / "agent/node_modules/.bin/esbuild")
        return output(folder, esbuild, "react_app.jsx", "--bundle", "--jsx=automatic", *values, *flags)

    (folder / "render.cjs").write_text(bundle("--platform=node"))
    html = output(folder, "node", "render.cjs").strip()
    assert '<p id="good">loading</p>' in html
    page, errors = (
        open_page(pages.add_file("/react.html", f'<!doctype html><div id="root">{html}</div>', "text/html")),
        [],
    )
    page.on("pageerror", lambda error: errors.append(error))
    page.route("**/api/sign-up", lambda route: route.fulfill(json={"message": "Welcome"}))
    page.add_script_tag(content=bundle())
    expect(page.locator("#good")).to_have_text("new", timeout=60_000)
    expect(page.locator("#bad")).to_have_text("public_api_key_not_found")

    page.get_by_label("Email").fill("ann@example.com")
    with page.expect_request("**/api/sign-up") as sent:
        page.get_by_role("button").click()
    form = sent.value.post_data
    expect(page.get_by_role("status")).to_have_text("Welcome")
    server.event(site, parse_qs(form)["event_id"][0])
    events = eventually(lambda: server.api(site, "/v4/events")["events"])
    assert ([event.get("tags") or None for event in events], errors) == ([None, {"tag": "good"}], [])

    script = """import { POST } from "./route.mjs";
        for (const form of process.argv.slice(1)) {
          const body = new URLSearchParams(form);
          console.log((await POST(new Request("http://localhost", { method: "POST", body }))).status);
        }"""
    thief = server.client(site).identify(devices.laptop()).event_id
    forms = form, form, "email=bob@example.com&event_id=", f"email=Ann@example.com&event_id={thief}"
    statuses = output(folder, "node", "--input-type=module", "--eval", script, *forms).split()
    assert statuses == ["200", "403", "202", "409"]
    assert len(server.api(site, "/v4/devices?linked_id=ann@example.com")["devices"]) == 1
