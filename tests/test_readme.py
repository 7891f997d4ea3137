"""The manual's commands and snippets, run as they are written."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.harness import devices
from tests.harness.server import Site
from tracio.control.settings import NAMES

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_readmes_first_command_prints_a_demo_page_that_is_served(tmp_path):
    """Its second, `make test`, is what runs this."""
    command = blocks("README.md", "sh")[0].partition("#")[0].split()
    settings = {"TRACIO_DATA_DIR": str(tmp_path), "TRACIO_PORT": "0", "TRACIO_ADMIN_PORT": "0"}
    environment = {**os.environ, **settings}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, process_group=0) as make:
        try:
            url = next(line for line in make.stdout if b"demo page" in line).split()[-1].decode()
            with urllib.request.urlopen(url) as page:
                assert b"<html" in page.read()
        finally:
            os.killpg(make.pid, signal.SIGINT)  # as Ctrl-C does


def filled(snippet, server, site, event_id=""):
    """With real values in place of the manual's."""
    values = {"PUBLIC_KEY": site.public_key, "SECRET_KEY": site.secret_key, "EVENT_ID": event_id}
    values |= {"http://127.0.0.1:8080": server.url, "http://127.0.0.1:8081": server.admin_url}
    return re.sub("|".join(values), lambda found: values[found[0]], snippet)


def shell(commands, server, folder=ROOT):
    ports = {"TRACIO_PORT": str(server.port), "TRACIO_ADMIN_PORT": str(server.admin_port)}
    environment = {**os.environ, **ports, "TRACIO_DATA_DIR": str(server.data_dir)}
    return subprocess.check_output(["sh", "-ec", commands], cwd=folder, env=environment, text=True)


def holds(whole, part):
    return all(holds(whole[name], part[name]) for name in part) if isinstance(part, dict) else whole == part


def test_the_readme_adds_a_site_and_gets_the_decision_that_it_shows(server):
    _, add, decide = blocks("README.md", "sh")
    site = Site("shop", *re.findall(r"[ps]k_\w+", shell(add, server)))
    result = server.client(site).identify(devices.laptop())
    answer = json.loads(shell(filled(decide, server, site, result.event_id), server))
    assert holds(answer, json.loads(*blocks("README.md", "json")))
    assert answer["visitor"]["id"] == result.visitor_id


def test_the_python_snippet_prints_a_new_visitor(server, site):
    snippet = filled(blocks("docs/integrating.md", "python")[1], server, site)
    assert re.fullmatch(r"\w{20} new\n", subprocess.check_output([sys.executable, "-c", snippet], text=True))


@pytest.mark.parametrize(
    ("language", "place", "command"),
    [("python", 0, [sys.executable, "-c"]), ("js", 0, ["node", "--input-type=module", "--eval"])],
)
def test_the_backends_snippets_print_a_decision(server, site, language, place, command):
    event_id = server.client(site).identify(devices.laptop()).event_id
    snippet = filled(blocks("docs/integrating.md", language)[place], server, site, event_id)
    folder = ROOT / "tracio/agent"  # in which the npm package can import itself by name
    assert subprocess.check_output([*command, snippet], cwd=folder, text=True) == "allow []\n"


def test_the_readme_lists_every_page_of_the_manual():
    table = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in table] == []


def test_every_setting_is_in_the_manual_and_every_link_leads_somewhere():
    assert [name for name in NAMES if f"`{name}`" not in (ROOT / "docs" / "operating.md").read_text()] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            path = page.parent / (target or page.name)
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall("^#+ (.*)", path.read_text().lower(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"
