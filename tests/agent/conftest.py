"""Browsers last for this package only: a running Playwright occupies the thread's event loop."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from perf.browsers_kit.chromium import launch_options, visit
from perf.browsers_kit.pages import Pages
from tests.agent.calls import renderings
from tests.agent.drivers import start_firefox, start_webkit


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def chromium(playwright):
    with playwright.chromium.launch(**launch_options()) as browser:
        yield browser


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    with start_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture(scope="package")
def webkit(tmp_path_factory):
    with start_webkit(tmp_path_factory.mktemp("webkit")) as browser:
        yield browser


@pytest.fixture(scope="package")
def pages():
    with Pages() as pages:
        yield pages


@pytest.fixture(scope="package")
def agent_url(server):
    return f"{server.url}/v1/agent.js"


@pytest.fixture(scope="package")
def shop(pages, agent_url):
    """The URL of a plain page that loads the agent."""
    return pages.add_page(agent_url)


@pytest.fixture
def open_page(chromium):
    """Opens a URL in Chromium, with empty storage each time."""
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(visit(chromium, url))


@pytest.fixture
def page(open_page, shop):
    return open_page(shop)


@pytest.fixture(scope="package")
def any_site(server):
    """A shared site, for tests to which its earlier visitors make no difference."""
    return server.add_site()


@pytest.fixture(scope="package")
def usual_renderings(chromium, any_site, shop):
    with visit(chromium, shop) as page:
        return renderings(page, any_site)
