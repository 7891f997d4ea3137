"""The time by which retention deletes. Deleting cannot be undone, so it does not follow a clock that jumps.

A clock that is months ahead looks just like a server that was off for months. Only this tells them apart: someone
puts a wrong clock right. So after a jump, retention goes on by the time that it has counted itself, and gives the
operator some days before it starts to catch up, slowly. Events' own times play no part, as that clock stamps them.
"""

import logging
from collections.abc import Callable
from pathlib import Path

import msgspec

from tracio.base.clock import DAY_MS, HOUR_MS
from tracio.base.files import write_atomically
from tracio.base.logs import Throttle

log = logging.getLogger(__name__)

MAX_JUMP_MS = 2 * DAY_MS  # a clock this near to the counted time is believed at once
DOUBT_MS = 3 * DAY_MS  # of running, until one that is further off is believed
CATCH_UP = 24  # a day for each hour of running
MAX_STEP_MS = 2 * HOUR_MS  # counted between two passes, whatever the monotonic clock says
SAVE_MS = 60_000
REMIND_S = 3_600
STATE_FILE, CONFIRMATION_FILE = "retention-time", "clock-is-right"


class _State(msgspec.Struct):
    counted_ms: int
    doubted_ms: int = 0  # for how long the server has run with a clock that is far from `counted_ms`


class RetentionClock:
    def __init__(self, directory: Path, last_known_ms: Callable[[int], int]) -> None:
        """Where nothing has been counted yet, `last_known_ms` takes the clock's time and gives one to count from."""
        self._path = directory / STATE_FILE
        self._confirmation = directory / CONFIRMATION_FILE
        self._last_known_ms = last_known_ms
        self._state: _State | None = None
        self._ticked_ms = 0
        self._saved_ms: int | None = None
        self._reminders = Throttle(REMIND_S)

    def advance(self, clock_ms: int, monotonic_ms: int) -> int:
        """The time up to which retention may act. It is never after the clock's."""
        step_ms = min(monotonic_ms - self._ticked_ms, MAX_STEP_MS) if self._state else 0
        state = self._state = self._state or self._load(clock_ms)
        self._ticked_ms = monotonic_ms
        state.counted_ms += step_ms
        ahead_ms, is_confirmed = clock_ms - state.counted_ms, self._confirmation.exists()
        if is_confirmed or abs(ahead_ms) <= MAX_JUMP_MS or (ahead_ms < 0 and state.doubted_ms >= DOUBT_MS):
            if state.doubted_ms:
                log.info("retention follows the clock again")
                self._reminders = Throttle(REMIND_S)
            state.counted_ms, state.doubted_ms = clock_ms, 0
        else:
            if state.doubted_ms >= DOUBT_MS:
                state.counted_ms += min(CATCH_UP * step_ms, ahead_ms)
            state.doubted_ms += step_ms
            self._remind(ahead_ms)
        if self._saved_ms is None or abs(state.counted_ms - self._saved_ms) >= SAVE_MS:
            self._save(state)
        if is_confirmed:
            self._confirmation.unlink(missing_ok=True)  # it speaks of this jump, and not of the next
        return min(state.counted_ms, clock_ms)

    def _load(self, clock_ms: int) -> _State:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_State)
        except FileNotFoundError:
            pass
        except (msgspec.DecodeError, UnicodeError):
            log.warning("a damaged file is made again from the stored events", extra={"file": self._path})
        return _State(self._last_known_ms(clock_ms))

    def _save(self, state: _State) -> None:
        """A full disk must not stop retention, which makes room. An older count only deletes less."""
        self._saved_ms = state.counted_ms
        try:
            write_atomically(self._path, msgspec.json.encode(state))
        except OSError as error:
            log.warning("cannot save the time that retention has reached", extra={"reason": str(error)})

    def _remind(self, ahead_ms: int) -> None:
        if self._reminders.is_due():
            log.warning(
                "retention holds back, as the clock has jumped or the server was idle for days; correct a wrong "
                "clock, or confirm a right one with the command, or else retention follows it after three days",
                extra={"clock_ahead_days": round(ahead_ms / DAY_MS), "command": f"touch {self._confirmation}"},
            )
