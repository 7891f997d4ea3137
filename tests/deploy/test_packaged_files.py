"""A checkout also holds secrets and data. Each package takes all of the project's files that it needs, and no other."""

import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

ROOT = Path(__file__).parents[2]
DATA = ["secret", "control", "erased.sqlite", "spool/plan.json", "clickhouse/metadata/tracio.sql", "redis/redis.log"]
STRAYS = [".env", "tls.key", "credentials.json", "my.toml", "override.yaml", "config.xml", "dump.sql", "export.html"]
STRAYS += [f"tracio-data/{name}" for name in DATA]


@pytest.fixture(scope="module")
def tracked():
    return set(subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines())


@pytest.fixture(scope="module")
def checkout(tracked, tmp_path_factory):
    """With stray files in each folder, and nothing to compile."""
    root = tmp_path_factory.mktemp("checkout")
    names = within(tracked, "agent", "cext", "client", "deploy", "packaging", "scripts", "tracio")
    names |= {name for name in tracked if "/" not in name}
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, root / name, follow_symlinks=False)
    for folder in {(root / name).parent for name in names}:
        is_code = {"sql", "templates"} & set(folder.relative_to(root).parts)
        for stray in STRAYS[:6] if is_code else STRAYS:
            (folder / stray).parent.mkdir(parents=True, exist_ok=True)
            (folder / stray).touch()
    (root / "setup.py").write_text("import setuptools; setuptools.setup()")
    return root


def within(names, *folders):
    return {name for name in names if name.startswith(tuple(f"{folder}/" for folder in folders))}


def package_files(tracked):
    return within(tracked, "tracio") - {"tracio/_core"} | {"tracio/_core" + n[4:] for n in within(tracked, "cext")}


def build(kind, source, target):
    script = f"import setuptools.build_meta as backend; backend.build_{kind}({str(target)!r})"
    subprocess.run([sys.executable, "-c", script], cwd=source, check=True, capture_output=True)
    return next(target.iterdir())


def test_the_sdist_and_the_wheel(checkout, tracked, tmp_path):
    with tarfile.open(build("sdist", checkout, tmp_path / "sdist")) as sdist:
        names = {member.name.partition("/")[2] for member in sdist if member.isfile()}
    assert package_files(tracked) <= names
    assert names - package_files(tracked) - tracked <= {"PKG-INFO", "setup.cfg", "tracio.egg-info/SOURCES.txt"}
    with zipfile.ZipFile(build("wheel", checkout, tmp_path / "wheel")) as wheel:
        assert within(wheel.namelist(), "tracio") == package_files(tracked)
        assert not [name for name in wheel.namelist() if name.endswith(tuple(STRAYS))]


def test_the_binary(checkout, tracked):
    listed_files = runpy.run_path(ROOT / "packaging/manifest.py")["listed_files"]
    assert set(map(str, listed_files(checkout, "deploy"))) == within(tracked, "deploy")
    assert set(map(str, listed_files(checkout, "tracio"))) == package_files(tracked)


def test_the_build_context_of_the_images(checkout, tracked):
    """Docker's patterns are Git's, but always from the root. In both, one that matches a folder takes all in it."""
    everything, *exceptions = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert everything == "*" and all(line.startswith("!") for line in exceptions)
    context = GitIgnoreSpec.from_lines(f"/{line[1:]}" for line in exceptions)
    present = [path for path in checkout.rglob("*") if path.is_symlink() or path.is_file()]
    sent = set(context.match_files(str(path.relative_to(checkout)) for path in present))
    assert within(tracked, "cext", "deploy", "tracio", "client/tracio_client") <= sent <= tracked
    folders = {str(Path(name).parent) for name in sent} - {"."}
    unentered = {each for each in folders if not any(line.startswith(f"!{each}/") for line in exceptions)}
    assert not unentered, "name each of these folders at the end of .dockerignore"
