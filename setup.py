"""Builds cext/ as tracio._core. The symlink tracio/_core gives Cython and mypy the modules' real names."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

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

extensions = [
    Extension(f"tracio._core.{source.stem}", [str(source)], extra_compile_args=FLAGS)
    for source in sorted(Path("tracio/_core").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", nthreads=JOBS, compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": JOBS}},
)
