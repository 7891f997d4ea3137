"""The manual's commands and snippets, run as they are written."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from harness import devices
from harness.server import Site
from tracio.config.settings import NAMES

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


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


def test_the_readme_adds_a_site_and_reads_an_event(server):
    _, add, read = blocks("README.md", "sh")
    environment = {**os.environ, "TRACIO_DATA_DIR": str(server.data_dir)}
    printed = subprocess.check_output(add, shell=True, cwd=ROOT, env=environment, text=True)
    site = Site("shop", *re.findall(r"[ps]k_\w+", printed))
    result = server.client(site).identify(devices.laptop())
    read = read.replace("SECRET_KEY", site.secret_key).replace("EVENT_ID", result.event_id)
    event = json.loads(subprocess.check_output(read.replace("8081", str(server.admin_port)), shell=True))
    assert event["identification"]["visitor_id"] == result.visitor_id


def test_the_python_snippet_prints_a_new_visitor(server, site):
    (snippet,) = blocks("docs/integrating.md", "python")
    snippet = snippet.replace("http://127.0.0.1:8080", server.url).replace("PUBLIC_KEY", site.public_key)
    assert re.fullmatch(r"\w{20} new\n", subprocess.check_output([sys.executable, "-c", snippet], text=True))


def test_every_setting_is_in_the_manual_and_every_link_leads_somewhere():
    assert [name for name in NAMES if f"`{name}`" not in (ROOT / "docs" / "operating.md").read_text()] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
