"""Builds dist/tracio, with the licences of all that it bundles, and its archive.

With --slim it builds dist/slim/tracio, which has no embedded ClickHouse.
"""

import ast
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from manifest import listed_files

from tracio import __version__
from tracio.stores.redis.server import find_redis_server

IS_SLIM = "--slim" in sys.argv
WORK = Path("build/slim" if IS_SLIM else "build/binary")
FOLDER = Path("dist/slim/tracio" if IS_SLIM else "dist/tracio")
LAST_BSD_REDIS = (7, 2)
PREFACE = """tracio is under the MIT licence, in LICENSE. This folder also holds the software below, unmodified but for
its debugging symbols. Each shared library is a file of its own in _internal/, and can be replaced. Debian publishes
the source packages named here. chdb-core, if it is listed, holds ClickHouse, whose own third-party licences are in its
table system.licenses.

"""


def redis_to_bundle() -> Path | None:
    """Valkey, and Redis up to 7.2, are under the BSD licence. A later Redis is left for the operator to install."""
    server = Path(find_redis_server())
    banner = subprocess.check_output([server, "--version"], text=True)
    version = tuple(map(int, re.findall(r"v=(\d+)\.(\d+)", banner)[0]))
    return server.resolve() if "Valkey" in banner or version <= LAST_BSD_REDIS else None


def notices(redis: Path | None) -> str:
    """The licence files of each Python distribution and Debian package that has a file in the bundle."""
    collected = ast.literal_eval((WORK / "tracio" / "COLLECT-00.toc").read_text())[0]
    modules = ast.literal_eval((WORK / "tracio" / "PYZ-00.toc").read_text())[1]
    tops = {re.split(r"[./]", name)[0] for name, _, _ in [*collected, *modules]}
    texts = {"Python": (Path(sysconfig.get_path("stdlib")) / "LICENSE.txt").read_text()}
    owners = metadata.packages_distributions()
    for name in {"pyinstaller", *(owner for top in tops - {"tracio"} for owner in owners.get(top, []))}:
        package = metadata.distribution(name)
        files = [
            file for file in package.files or [] if re.match("LICEN[CS]E|COPYING|NOTICE", file.name, re.IGNORECASE)
        ]
        stated = package.metadata["License-Expression"] or package.metadata["License"] or ""
        texts[f"{name} {package.version}"] = "\n".join(file.read_text() for file in files) or stated
    system_files = [source for _, source, _ in collected if source.startswith(("/lib", "/usr/lib"))]
    for path in [*system_files, *filter(None, [redis])]:
        pattern = "/".join(["*", *Path(path).resolve().parts[-2:]])  # dpkg may know /usr/lib as /lib
        found = subprocess.run(["dpkg", "-S", pattern], capture_output=True, text=True)
        for name in re.findall(r"^([a-z0-9.+-]+):", found.stdout, re.MULTILINE):
            source = subprocess.check_output(
                ["dpkg-query", "-Wf", "${source:Package} ${source:Version}", name], text=True
            )
            texts[f"{name}, from Debian's source package {source}"] = Path(
                f"/usr/share/doc/{name}/copyright"
            ).read_text()
    for cited in set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", "".join(texts.values()))):
        if Path(cited).exists():
            texts[cited] = Path(cited).read_text()
    return PREFACE + "\n\n".join(f"{'=' * 80}\n{name}\n{'=' * 80}\n{text}" for name, text in sorted(texts.items()))


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    redis, environment = redis_to_bundle(), {**os.environ, "TRACIO_SLIM": "1" if IS_SLIM else ""}
    if redis:
        environment["TRACIO_BUNDLED_REDIS"] = str(Path(shutil.copy(redis, WORK / "redis-server")).absolute())
    options = ["--noconfirm", "--log-level", "WARN", "--workpath", str(WORK), "--distpath", str(FOLDER.parent)]
    subprocess.run(
        [sys.executable, "-m", "PyInstaller", *options, "packaging/tracio.spec"], env=environment, check=True
    )
    (FOLDER / "NOTICES").write_text(notices(redis))
    shutil.copy("LICENSE", FOLDER)
    (FOLDER / "deploy").mkdir()
    for path in listed_files(Path(), "deploy"):
        shutil.copy(path, FOLDER / path)
    archive = f"dist/tracio{'-slim' * IS_SLIM}-{__version__}-linux-{platform.machine()}.tar.gz"
    subprocess.run(["tar", "--owner=0", "--group=0", "-czf", archive, "-C", FOLDER.parent, "tracio"], check=True)
    print(f"Built {FOLDER}/tracio and {archive}, {'with Redis' if redis else 'which needs redis-server installed'}.")


if __name__ == "__main__":
    main()
