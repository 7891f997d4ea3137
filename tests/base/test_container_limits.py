"""The files are as Linux writes them. packaging/test_image.py tries real limits."""

import os

import pytest

from tracio.base import container_limits

CORES, MEMORY = len(os.sched_getaffinity(0)), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
VERSION_1 = "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, (CORES, MEMORY)),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, (CORES, MEMORY)),
        ("0::/", {"cpu.max": "25000 100000", "memory.max": "500000"}, (1, 500_000)),
        ("0::/", {"cpu.max": "110000 100000", "memory.max": str(2 * MEMORY)}, (min(2, CORES), MEMORY)),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/memory.max": "7", "a/b/memory.max": "9"}, (1, 7)),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, (CORES, MEMORY)),
        (
            VERSION_1,
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "8"},
            (1, 8),
        ),
    ],
)
def test_the_tightest_limit_counts(tmp_path, groups, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (container_limits.cores(tmp_path), container_limits.memory_bytes(tmp_path)) == expected
