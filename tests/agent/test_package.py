"""The agent as it is served, and as an npm package."""

import gzip
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.agent.drivers import program

AGENT_DIR = Path(__file__).parents[2] / "tracio/agent"


def output(folder, name, *arguments):
    return subprocess.run([program(name), *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A Node project with the packed agent installed."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text("{}")
    archive = output(folder, "npm", "pack", "--offline", "--silent", AGENT_DIR).strip()
    output(folder, "npm", "install", "--offline", "--no-audit", "--no-fund", f"./{archive}")
    return folder


def test_the_served_agent_is_at_most_10_kb_gzipped(agent_url):
    assert len(gzip.compress(httpx.get(agent_url).raise_for_status().content, compresslevel=6)) <= 10_000


def test_the_package_holds_the_code_and_its_types_only(project):
    files = {path.name for path in (project / "node_modules/tracio-agent").iterdir()}
    assert files == {"package.json", "agent.js", "agent.d.ts", "index.mjs", "index.d.mts"}


def test_the_package_can_be_imported_and_started_during_server_rendering(project):
    script = """import { start, TracioError } from "tracio-agent";
        const agent = start({ publicKey: "key", endpoint: "/id" });
        await agent.get().catch((error) => console.log(error instanceof TracioError, error.code));"""
    assert output(project, "node", "--input-type=module", "--eval", script) == "true insecure_context\n"


def test_the_module_fetches_the_servers_key_and_identifies(project, pages, open_page, server, site):
    for name in ("agent.js", "index.mjs"):
        pages.add_file(f"/npm/{name}", (project / "node_modules/tracio-agent" / name).read_text(), "text/javascript")
    page = open_page(pages.add_file("/npm/app.html", "<!doctype html>", "text/html"))
    result = page.evaluate(
        "async (options) => (await import('/npm/index.mjs')).start(options).get()",
        {"publicKey": site.public_key, "endpoint": server.url},
    )
    assert result["match"] == "new"
