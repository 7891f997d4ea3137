"""Builds cext/ as tracio._core. The symlink tracio/_core gives Cython and mypy the modules' real names."""

import ast
import os
import re
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
}
FIELD = re.compile(r"(?P<name>\w+): (Annotated\[)?(?P<type>[A-Z]\w+)(.*\bname='(?P<column>\w+)')?")
JOBS = os.cpu_count() or 1

# No -march and no fused multiply-add: one build runs on every processor of its kind and scores alike on all.
FLAGS = ["-O2", "-g0", "-fno-plt", "-ffp-contract=off", *os.environ.get("TRACIO_CFLAGS", "").split()]
# What OpenSSL deprecates, a later version removes.
OPENSSL = {"libraries": ["crypto"], "define_macros": [("OPENSSL_NO_DEPRECATED", None)]}
LIBRARIES = {"crypto": OPENSSL, "server": OPENSSL, "risk": {"libraries": ["maxminddb"]}}  # by folder


class Build(build_ext):
    def build_extensions(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            trial = Path(directory, "trial.c")
            trial.write_text("#include <maxminddb.h>\n#include <openssl/core_names.h>\n")  # new in OpenSSL 3
            try:
                self.compiler.compile([str(trial)], directory, extra_postargs=FLAGS)
            except CompileError:
                raise SystemExit(
                    "tracio needs a C compiler, and the headers of libmaxminddb and of OpenSSL 3 or later. "
                    "Run this, or its like:\n"
                    "    sudo apt-get install gcc libssl-dev libmaxminddb-dev"
                ) from None
        self.parallel = JOBS  # here, since an editable install resets the command's options
        super().build_extensions()


def declare_result(folder: Path) -> None:
    """Gives Result a member for each field of an event. The table is read as text, since it imports msgspec."""
    fields = []
    for node in ast.walk(ast.parse((folder / "table.py").read_text())):
        if isinstance(node, ast.AnnAssign) and (found := FIELD.match(ast.unparse(node))):
            fields.append((found["column"] or found["name"], found["type"]))

    def repeated(line: re.Match[str]) -> str:
        return "".join(line[0].replace("FIELD_NAME", name).replace("FIELD_TYPE", c_type) for name, c_type in fields)

    text = re.sub(r".*FIELD_NAME.*\n", repeated, (folder / "result_template.pxd").read_text())
    target = folder / "result.pxd"
    if not target.exists() or target.read_text() != text:  # or most modules would be compiled again
        target.write_text(text)


declare_result(Path("tracio/_core/events"))  # an sdist has no cext/
extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        extra_compile_args=FLAGS,
        **LIBRARIES.get(source.parent.name, {}),
    )
    for source in sorted(Path("tracio/_core").glob("*/*.pyx"))
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", nthreads=JOBS, compiler_directives=DIRECTIVES),
    cmdclass={"build_ext": Build},
)
