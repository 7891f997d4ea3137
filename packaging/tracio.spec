# PyInstaller's recipe for dist/tracio. A folder, not one file: chdb's library is too large to unpack at every start.
import os

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

redis = os.environ.get("TRACIO_BUNDLED_REDIS")
# PyInstaller cannot see what the compiled modules import.
compiled_imports = [
    "hiredis",
    "httptools",
    *collect_submodules("tracio"),
    *collect_submodules("ua_parser_builtins"),
]
analysis = Analysis(
    ["entry.py"],
    pathex=[".."],
    binaries=[*collect_dynamic_libs("chdb"), *([(redis, ".")] if redis else [])],
    datas=collect_data_files("tracio", excludes=["_core/*"]),
    hiddenimports=compiled_imports,
    excludes=["Cython", "matplotlib", "mypy", "numpy", "pandas", "pyarrow", "pydantic", "readline", "scipy", "setuptools", "tkinter"],
)
executable = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="tracio", upx=False)
COLLECT(executable, analysis.binaries, analysis.datas, name="tracio", upx=False)
