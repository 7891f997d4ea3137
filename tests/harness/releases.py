"""Earlier releases of tracio, built from this repository's history by `make`."""

import sys
from pathlib import Path

BUILT = Path(__file__).parents[2] / ".tools" / "releases"


def release_folder(version: str) -> Path:
    if not (BUILT / version / "built").exists():
        raise RuntimeError(f"tracio {version} is not built; `make test-all` and `make perf` build it")
    return BUILT / version


def python_in(folder: Path) -> tuple[str, ...]:
    """An interpreter that imports `tracio` from that built checkout, and whose children do too."""
    return "env", f"PYTHONPATH={folder}:{folder / 'client'}", sys.executable, "-P"


def program_in(folder: Path) -> tuple[str, ...]:
    return *python_in(folder), "-m", "tracio"


def release_python(version: str) -> tuple[str, ...]:
    return python_in(release_folder(version))


def release_program(version: str) -> tuple[str, ...]:
    return program_in(release_folder(version))


def optimized_program(version: str) -> tuple[str, ...]:
    """For benchmarks, which a build for the tests would flatter."""
    if (release_folder(version) / "unoptimized").exists():
        raise RuntimeError(f"tracio {version} was built without optimization; run `make optimized-releases`")
    return release_program(version)
