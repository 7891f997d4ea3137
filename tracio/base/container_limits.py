"""The cores and memory that this process may use. In a container, that is less than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cores(root: Path = Path("/")) -> int:
    quotas = [*_numbers(root, "", "cpu.max"), *_numbers(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([len(os.sched_getaffinity(0)), *(math.ceil(quota / period) for quota, period in quotas)])


def memory_bytes(root: Path = Path("/")) -> int:
    limits = [*_numbers(root, "", "memory.max"), *_numbers(root, "memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *(limit for (limit,) in limits)])


def _numbers(root: Path, controller: str, *names: str) -> Iterator[list[int]]:
    """From our control group and each one above it that sets a limit. Version 2 has no controller's name."""
    for folder in _groups(root, controller):
        with suppress(OSError):
            words = " ".join((folder / name).read_text() for name in names).split()
            if all(word.isdecimal() for word in words):  # no limit is "max" or -1
                yield list(map(int, words))


def _groups(root: Path, controller: str) -> Iterator[Path]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controller / each for each in (own, *own.parents))
