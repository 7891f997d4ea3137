"""Which countries each timezone fits, from the tz database."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Literal
from zoneinfo import ZoneInfo

from tracio._core.risk.zones import Zones

_DATA = files("tzdata")
_Offsets = tuple[timedelta | None, ...]  # in January and July
_Rule = Literal["place", "bare offset", "hidden"]


def load_zones() -> Zones:
    """A zone fits a country if its offsets in winter and summer are those of one of the country's own zones."""
    year = datetime.now(UTC).year
    offsets = {name: _offsets(name, year) for name in (_DATA / "zones").read_text().split()}
    countries: defaultdict[str, set[_Offsets]] = defaultdict(set)
    for line in (_DATA / "zoneinfo" / "zone.tab").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            country, _, name, *_ = line.split("\t")
            countries[country].add(offsets[name])
    groups: defaultdict[tuple[_Offsets, _Rule], list[str]] = defaultdict(list)
    for name, own in offsets.items():
        groups[own, _rule_for(name, own)].append(name)
    return Zones([(names, _fits(own, rule, countries)) for (own, rule), names in groups.items()])


def _rule_for(name: str, own: _Offsets) -> _Rule:
    """Firefox's resistFingerprinting and Tor Browser say UTC or Reykjavik, wherever they are."""
    if not any(own) and (name == "Atlantic/Reykjavik" or name.startswith("Etc/") or "/" not in name):
        return "hidden"
    return "bare offset" if name.startswith("Etc/") else "place"


def _fits(own: _Offsets, rule: _Rule, countries: dict[str, set[_Offsets]]) -> dict[str, bool]:
    if rule == "hidden":
        return {country: True for country, theirs in countries.items() if own in theirs}
    if rule == "bare offset":  # as when daylight saving is switched off
        return {country: any(own[0] in each for each in theirs) for country, theirs in countries.items()}
    return {country: own in theirs for country, theirs in countries.items()}


def _offsets(name: str, year: int) -> _Offsets:
    with (_DATA / "zoneinfo" / name).open("rb") as file:
        zone = ZoneInfo.from_file(file)
    return tuple(datetime(year, month, 15, tzinfo=zone).utcoffset() for month in (1, 7))
