"""What a host has of each kind, for `tracio ipdata status`, the doctor and the dashboard."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from tracio.addresses import store
from tracio.addresses.kinds import ASN, KINDS, SIGNED_AGENTS, DataKind
from tracio.addresses.sources import Credit, credit_of, sources_of
from tracio.addresses.store import Label
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.control.settings import Settings


class DataStatus(NamedTuple):
    kind: DataKind
    label: Label | None = None
    damage: str = ""

    @property
    def age_days(self) -> int | None:
        return max(now_ms() - (self.label.built_at or self.label.stored_at), 0) // DAY_MS if self.label else None

    @property
    def word(self) -> Literal["ok", "stale", "missing", "damaged"]:
        if self.age_days is None:
            return "damaged" if self.damage else "missing"
        return "stale" if self.age_days > self.kind.fresh_days else "ok"


class DataProblem(NamedTuple):
    is_fault: bool
    text: str
    remedy: str


def state_of(directory: Path, kind: DataKind) -> DataStatus:
    try:
        with store.opened(directory, kind) as stored:
            return DataStatus(kind, stored.label)
    except FileNotFoundError:
        return DataStatus(kind)
    except (OperatorError, OSError) as error:
        return DataStatus(kind, damage=str(error))


def states_of(directory: Path) -> dict[DataKind, DataStatus]:
    return {kind: state_of(directory, kind) for kind in KINDS.values()}


def credits_of(directory: Path, kinds: tuple[DataKind, ...] = (*KINDS.values(),)) -> list[Credit]:
    """To show wherever the data is shown. It reads only the labels, so a page may call it each time."""
    found = []
    for kind in kinds:
        with suppress(OperatorError, OSError), store.opened(directory, kind, check_data=False) as stored:
            found.append(credit_of(stored.label))
    return list(dict.fromkeys(filter(None, found)))


def troubles(settings: Settings, states: dict[DataKind, DataStatus]) -> Iterator[DataProblem]:
    sources = sources_of(settings)
    for kind, state in states.items():
        is_fetched = sources[kind] and (state.label is None or state.label.is_fetched)
        renew = f"`tracio ipdata update {kind.name}`" if is_fetched else f"`tracio ipdata add {kind.name} FILE`"
        if state.damage:
            yield DataProblem(True, state.damage, f"run {renew}")
        elif state.word == "stale":
            yield DataProblem(False, f"the {kind.name} data is {state.age_days} days old", f"run {renew}")
        if state.label and state.label.asns and not states[ASN].label:
            text = f"the {kind.name} list has AS numbers, which match nothing without {ASN.name} data"
            yield DataProblem(False, text, "run `tracio ipdata update asn`, or `tracio ipdata add asn FILE`")
    if states[SIGNED_AGENTS].label and not settings.public_url:
        text = "no signed agent can be verified, since tracio does not know the address that they sign"
        yield DataProblem(False, text, "set public_url, as in https://id.example.com")
    if missing := [kind.name for kind, state in states.items() if state.word == "missing" and sources[kind]]:
        text = f"there is no data for {', '.join(missing)}, so events lack what it would show"
        yield DataProblem(False, text, "run `tracio ipdata update`, or `tracio ipdata add KIND FILE`")
