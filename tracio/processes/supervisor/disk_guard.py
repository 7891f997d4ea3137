"""Keeps identification going while the disk fills. Things give way in this order:

1. Below the floor, workers drop events, and the private Redis rewrites its append-only file if that makes it smaller.
2. On a full disk, the embedded ClickHouse gets no inserts, and up to half the reserve is released for small writes.
3. Redis appends to the blocks that were allocated ahead of its file.
4. Redis runs without that file. The rest of the reserve is for saving its data if the server must stop meanwhile.
"""

import logging
import time
from enum import Enum
from pathlib import Path
from typing import Any

from tracio.base.disk import SLICES, Disk
from tracio.base.errors import OperatorError
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import FAILURES, Client, Nodes
from tracio.processes.supervisor.aof import AppendOnlyFiles

log = logging.getLogger(__name__)

CALM_INTERVAL_S = 0.5  # while there is room; otherwise it looks whenever it is asked to
RECOVERY_S = 2.0  # how long room must last to count
REWRITE_INTERVAL_S = 2.0
SAVE_TIMEOUT_S = 60.0

Info = dict[str, Any]


class _Space(Enum):
    AMPLE = logging.INFO, "the disk has room again"
    LOW = logging.WARNING, "the disk is nearly full, so events are dropped; free some space"
    NONE = logging.ERROR, "the disk is full, so events are dropped; free some space"


class DiskGuard:
    def __init__(self, directory: Path, shared: SharedMemory) -> None:
        self._disk = Disk(directory)
        self._files = AppendOnlyFiles(directory)
        self._nodes = Nodes(directory)
        self._cells = shared.host
        self._cells.disk_floor_bytes = self._disk.floor_bytes
        self._redis: Client | None = None
        self._space = _Space.AMPLE
        self._look_at = self._recover_at = self._rewrite_at = 0.0

    def include_redis(self) -> None:
        self._redis = self._nodes.client(PRIVATE_URL)

    def watch(self) -> None:
        if time.monotonic() < self._look_at and self._disk.free_bytes >= self._cells.disk_floor_bytes:
            return
        self._look_at = time.monotonic() + CALM_INTERVAL_S
        self._disk.make_room(keep_slices=SLICES // 2)
        if self._redis:
            try:
                self._manage_files(self._redis)
            except (*FAILURES, OperatorError) as error:  # it is restarting, or is swapping its files
                log.debug("cannot look after the private Redis's files just now", extra={"reason": str(error)})
        self._disk.take_reserve()
        self._report(self._disk.free_bytes)

    def save(self) -> None:
        """Before Redis stops: what it holds only in memory gets the whole reserve."""
        if not self._redis or not self._cells.profiles_unsaved:
            return
        deadline = time.monotonic() + SAVE_TIMEOUT_S
        try:
            self._redis.config_set("appendonly", "no")  # ends a try that had less room
            self._disk.make_room(rewrite_bytes(self._redis.info()))
            self._redis.config_set("appendonly", "yes")
            while (info := self._redis.info())["aof_rewrite_in_progress"] and time.monotonic() < deadline:
                time.sleep(0.02)
            if _is_saved(info):
                log.info("saved the private Redis's data")
                self._disk.take_reserve()
                return
            self._redis.config_set("appendonly", "no")  # or it would refuse to stop
            reason = "there is no room"
        except FAILURES as error:
            reason = str(error)
        log.error("changes to profiles since the disk filled are lost; tokens restore them", extra={"reason": reason})

    def _manage_files(self, redis: Client) -> None:
        disk, info = self._disk, redis.info()
        if info["loading"]:
            return
        needed_bytes = rewrite_bytes(info)
        self._cells.disk_floor_bytes = disk.floor_bytes + needed_bytes
        if self._cells.profiles_unsaved and _is_saved(info):
            self._cells.profiles_unsaved = False
            log.info("the private Redis writes its append-only file again")
        if self._cells.profiles_unsaved and _has_failed(info):
            redis.config_set("appendonly", "no")  # its own next try could be an hour away
        elif info["aof_enabled"] and not self._can_append(info):
            redis.config_set("appendonly", "no")
            self._cells.profiles_unsaved = True
            log.error("for lack of room, the private Redis runs without its append-only file; free some space")
        elif disk.free_bytes >= needed_bytes + disk.full_bytes and time.monotonic() >= self._rewrite_at:
            if not info["aof_enabled"]:
                self._rewrite_at = time.monotonic() + REWRITE_INTERVAL_S
                redis.config_set("appendonly", "yes")
            elif self._is_worth_rewriting(info):
                self._rewrite_at = time.monotonic() + REWRITE_INTERVAL_S
                redis.bgrewriteaof()

    def _can_append(self, info: Info) -> bool:
        """Redis refuses every write once an append has failed, so this tells before one does."""
        disk, wanted = self._disk, self._disk.reserve_bytes // 2
        ahead = self._files.allocate_ahead(wanted, disk.free_bytes - 2 * disk.working_bytes)
        has_room = ahead >= wanted // 4 or not disk.is_full
        return has_room and info["aof_last_write_status"] == "ok"

    def _is_worth_rewriting(self, info: Info) -> bool:
        """Redis's own rule waits for a size that a crowded disk has no room for."""
        is_crowded = self._disk.free_bytes < self._cells.disk_floor_bytes + self._disk.reserve_bytes
        is_bloated = info["aof_current_size"] > info["aof_base_size"] + self._disk.full_bytes
        return is_crowded and is_bloated and not info["aof_rewrite_in_progress"]

    def _report(self, free_bytes: int) -> None:
        """A change for the worse at once, and one for the better when it has lasted."""
        floor_bytes = self._cells.disk_floor_bytes
        self._cells.disk_free_bytes = free_bytes
        space = (
            _Space.NONE
            if free_bytes < self._disk.full_bytes
            else _Space.LOW
            if free_bytes < floor_bytes
            else _Space.AMPLE
        )
        if space.value >= self._space.value:
            self._recover_at = time.monotonic() + RECOVERY_S
        if space.value > self._space.value or time.monotonic() >= self._recover_at:
            self._space = space
            log.log(*space.value, extra={"free_bytes": free_bytes, "floor_bytes": floor_bytes})


def rewrite_bytes(info: Info) -> int:
    """An upper bound on what a rewrite takes."""
    return max(int(info["used_memory"] - info["used_memory_startup"]), 0)


def _is_saved(info: Info) -> bool:
    is_rewriting = info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]
    return bool(info["aof_enabled"]) and not is_rewriting and info["aof_last_bgrewrite_status"] == "ok"


def _has_failed(info: Info) -> bool:
    return (
        bool(info["aof_enabled"]) and not info["aof_rewrite_in_progress"] and info["aof_last_bgrewrite_status"] != "ok"
    )
