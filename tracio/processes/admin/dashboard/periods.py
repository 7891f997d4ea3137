"""The stretches of time that a page can cover."""

from typing import NamedTuple

from starlette.requests import Request

from tracio.base.clock import now_ms
from tracio.events.query.reports import DAY_S, HOUR_S
from tracio.processes.admin.inputs import bad


class Period(NamedTuple):
    label: str
    step_s: int
    steps: int
    labelled_s: int  # a chart labels the multiples of this

    @property
    def start_ms(self) -> int:
        return now_ms() - self.steps * self.step_s * 1000


PERIODS = {
    "24h": Period("24 hours", HOUR_S, 24, 6 * HOUR_S),
    "7d": Period("7 days", HOUR_S, 7 * 24, DAY_S),
    "30d": Period("30 days", DAY_S, 30, 7 * DAY_S),
    "90d": Period("90 days", DAY_S, 90, 21 * DAY_S),
}


def period_of(request: Request, periods: dict[str, Period] = PERIODS) -> Period:
    if (name := request.query_params.get("period", "24h")) not in periods:
        raise bad("period", f"must be one of {', '.join(periods)}")
    return periods[name]
