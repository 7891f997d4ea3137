"""The manual's snippet for a form, which must send the form whatever becomes of the agent."""

import html
import re
from urllib.parse import parse_qsl

import pytest

from tests.agent.calls import SLOW_TIMERS
from tests.test_readme import ROOT, blocks, filled

(SNIPPET,) = blocks("docs/integrating.md", "html")
FAULTS = {
    "script blocked": ("**/agent.js", lambda route: route.abort("blockedbyclient")),
    "script hangs": ("**/agent.js", lambda route: None),
    "call fails": ("**/v1/identify*", lambda route: route.abort()),
    "call hangs": ("**/v1/identify*", lambda route: None),
}


@pytest.fixture
def shop(server, any_site, pages, open_page):
    """A page, and the URL of a form that is answered with itself. Its button's name hides the form's `submit`."""
    snippet = filled(SNIPPET, server, any_site).replace("https://id.example.com", server.url)
    form = f'<!doctype html><form method="post">{snippet}<button name="submit">Send</button></form>'
    page, url = open_page("about:blank"), pages.add_file("/form.html", form, "text/html")

    def answer(route):
        route.fulfill(body=form, content_type="text/html") if route.request.method == "POST" else route.fallback()

    page.route(url, answer)
    return page, url


def send(page):
    with page.expect_navigation(wait_until="domcontentloaded") as navigation:
        page.get_by_role("button").click()
    return dict(parse_qsl(navigation.value.request.post_data, keep_blank_values=True))["event_id"]


def test_it_sends_an_event_id_and_a_reload_does_not_send_that_again(shop, server, any_site):
    page, url = shop
    page.goto(url)
    page.evaluate(f"() => {{ {SLOW_TIMERS} }}")
    event = server.event(any_site, send(page))
    assert "pointer_jumps" in event["tracio"]["probes"]  # it has watched the click
    assert page.reload().request.method == "GET"


@pytest.mark.parametrize("fault", FAULTS)
def test_it_sends_an_empty_id_without_the_agent(shop, fault):
    page, url = shop
    page.route(*FAULTS[fault])
    page.goto(url, wait_until="domcontentloaded" if fault == "script hangs" else "load")
    assert send(page) == ""


@pytest.mark.parametrize(
    "path",
    ["README.md", "examples/trial-abuse/page.html", "tracio/processes/admin/dashboard/templates/install.html"],
)
def test_it_is_the_same_wherever_it_is_shown(path):
    text = re.sub(r"\$public_key|{{ site.public_key }}", "PUBLIC_KEY", html.unescape((ROOT / path).read_text()))
    text = re.sub(r"\$endpoint|{{ endpoint }}", "https://id.example.com", text)
    assert SNIPPET[SNIPPET.index("<script") :].strip() in text
