"""What Linux says of a process."""

import os
from pathlib import Path
from typing import NamedTuple


class ProcessStat(NamedTuple):
    state: str  # R runs or waits for a core, D waits for the disk, Z has ended
    cpu_s: float


def stat_of(pid: int, thread_id: int | None = None) -> ProcessStat:
    """Raises OSError if it is gone."""
    path = Path(f"/proc/{pid}/task/{thread_id}/stat" if thread_id else f"/proc/{pid}/stat")
    fields = path.read_text(errors="replace").rpartition(") ")[2].split()  # the name before them may hold anything
    return ProcessStat(fields[0], sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK"))


def threads_of(pid: int) -> list[int]:
    return [int(folder.name) for folder in Path(f"/proc/{pid}/task").iterdir()]
