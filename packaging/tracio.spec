# PyInstaller's recipe for dist/tracio. A folder, not one file: chdb's library is too large to unpack at every start.
import os
import runpy
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

root = Path(SPECPATH).parent
listed_files = runpy.run_path(root / "packaging/manifest.py")["listed_files"]
data = [path for path in listed_files(root, "tracio") if path.suffix not in (".py", ".pyi", ".pyx", ".pxd")]
is_slim = bool(os.environ.get("TRACIO_SLIM"))
redis = os.environ.get("TRACIO_BUNDLED_REDIS")
# PyInstaller cannot see what the compiled modules import.
compiled_imports = [
    "hiredis",
    "httptools",
    "tzdata",
    *collect_submodules("tracio"),
    *collect_submodules("clickhouse_driver.compression"),
    *collect_submodules("ua_parser_builtins"),
]
# Optional imports of the dependencies, which a development environment would satisfy.
unused = [
    *("Cython", "_pytest", "httpx", "matplotlib", "mypy", "numpy", "orjson", "pandas", "pyarrow", "pydantic"),
    *("pydantic_core", "pytest", "readline", "scipy", "setuptools", "tkinter", "yaml"),
    "certifi",  # ClickHouse's driver would trust its authorities in place of the host's
]
analysis = Analysis(
    ["entry.py"],
    pathex=[str(root), str(root / "client")],
    binaries=[*([] if is_slim else collect_dynamic_libs("chdb")), *([(redis, ".")] if redis else [])],
    datas=[*((root / path, path.parent) for path in data), *collect_data_files("tzdata")],
    hiddenimports=compiled_imports,
    excludes=[*unused, *(["chdb"] if is_slim else [])],
)
executable = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="tracio", upx=False)
COLLECT(executable, analysis.binaries, analysis.datas, name="tracio", upx=False, strip=is_slim)
