"""The agent as it is served, and as an npm package."""

import gzip
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.agent.drivers import program
from tracio.processes.worker import pages as served

ROOT = Path(__file__).parents[2]
AGENT_DIR = ROOT / "tracio/agent"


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


@pytest.mark.slow
def test_the_committed_bundle_is_what_the_sources_build(tmp_path):
    assert (ROOT / "agent/node_modules/esbuild").is_dir(), "esbuild is not installed; `make agent` installs it"
    output(ROOT, "node", "agent/build.js", tmp_path / "agent.js")
    is_current = (tmp_path / "agent.js").read_bytes() == (AGENT_DIR / "agent.js").read_bytes()
    assert is_current, "tracio/agent/agent.js is stale; run `make agent` and commit it"


@pytest.mark.parametrize("places", [0, 2])
def test_the_server_refuses_a_bundle_without_exactly_one_place_for_its_key(places, tmp_path, monkeypatch):
    bundle = shutil.copytree(AGENT_DIR, tmp_path / "agent") / "agent.js"
    bundle.write_bytes(bundle.read_bytes().replace(served.KEY_PLACEHOLDER, served.KEY_PLACEHOLDER * places))
    monkeypatch.setattr(served, "files", lambda package: bundle.parent)
    with pytest.raises(RuntimeError, match=f"one place for the server's key, but has {places};"):
        served.Pages()


def test_the_served_agent_is_at_most_14_kb_gzipped(agent_url):
    assert len(gzip.compress(httpx.get(agent_url).raise_for_status().content, compresslevel=6)) <= 14_000


def test_the_package_holds_the_code_and_its_types_only(project):
    files = {path.name for path in (project / "node_modules/tracio-agent").iterdir()}
    assert files == {
        "package.json",
        "agent.js",
        "agent.d.ts",
        "index.mjs",
        "index.d.mts",
        "backend.mjs",
        "backend.d.mts",
        "better-auth",
        "testing.mjs",
        "testing.d.mts",
        "react.mjs",
        "react.d.mts",
    }


def test_the_package_can_be_imported_and_started_during_server_rendering(project):
    script = """import { start, TracioError } from "tracio-agent";
        const agent = start({ publicKey: "key", endpoint: "/id" });
        await agent.get().catch((error) => console.log(error instanceof TracioError, TracioError.name, error.code));"""
    assert output(project, "node", "--input-type=module", "--eval", script) == "true TracioError insecure_context\n"


def test_the_module_fetches_the_servers_key_and_identifies(project, pages, open_page, server, site):
    for name in ("agent.js", "index.mjs"):
        pages.add_file(f"/npm/{name}", (project / "node_modules/tracio-agent" / name).read_text(), "text/javascript")
    page = open_page(pages.add_file("/npm/app.html", "<!doctype html>", "text/html"))
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    result = page.evaluate(
        "async (options) => (await import('/npm/index.mjs')).start(options).get()",
        {"publicKey": site.public_key, "endpoint": server.url},
    )
    assert result["match"] == "new"
    to_server = [url.removeprefix(server.url) for url in requested if url.startswith(f"{server.url}/")]
    assert to_server == ["/v1/keys", f"/v1/identify?key={site.public_key}&probes=default"]
