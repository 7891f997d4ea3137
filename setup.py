"""Builds cext/ as tracio._core. The symlink tracio/_core gives Cython and mypy the modules' real names."""

import os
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
JOBS = os.cpu_count() or 1

# No -march and no fused multiply-add: one build runs on every processor of its kind and scores alike on all.
FLAGS = ["-O2", "-g0", "-fno-plt", "-ffp-contract=off", *os.environ.get("TRACIO_CFLAGS", "").split()]
# What OpenSSL deprecates, a later version removes.
OPENSSL = {"libraries": ["crypto"], "define_macros": [("OPENSSL_NO_DEPRECATED", None)]}
LIBRARIES = {"crypto": OPENSSL, "risk": {"libraries": ["maxminddb"]}}  # by folder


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
