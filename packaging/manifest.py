"""The files that MANIFEST.in names, for the binary."""

from glob import glob
from pathlib import Path


def listed_files(root: Path, folder: str) -> list[Path]:
    """Those in one folder of the checkout, relative to `root`."""
    patterns: list[str] = []
    for line in (root / "MANIFEST.in").read_text().splitlines():
        match line.split():
            case ["include", *paths]:
                patterns += [path for path in paths if path.startswith(f"{folder}/")]
            case ["recursive-include", top, *names] if top == folder:
                patterns += [f"{folder}/**/{name}" for name in names]
    # Path.glob would not follow the link tracio/_core.
    return sorted({Path(name) for each in patterns for name in glob(each, root_dir=root, recursive=True)})  # noqa: PTH207
