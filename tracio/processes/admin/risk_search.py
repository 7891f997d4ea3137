"""The parameters of a search that concern risk. All but `finding` and `country` are Fingerprint's."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from tracio._core.risk.table import POSITIONS, Flag
from tracio.events.query.filters import RiskFilters

MAX_REPEATS = 100  # of one parameter

Names = Annotated[list[Annotated[str, Meta(min_length=1, max_length=256)]], Meta(max_length=MAX_REPEATS)]
_Code = Annotated[str, Meta(pattern=f"^({'|'.join(POSITIONS)})$", description="a finding's code")]
_SWITCHES = {
    "vpn": Flag.VPN,
    "virtual_machine": Flag.VIRTUAL_MACHINE,
    "tampering": Flag.TAMPERING,
    "anti_detect_browser": Flag.ANTI_DETECT_BROWSER,
    "incognito": Flag.INCOGNITO,
    "privacy_settings": Flag.PRIVACY_SETTINGS,
    "developer_tools": Flag.DEVELOPER_TOOLS,
    "high_activity_device": Flag.HIGH_ACTIVITY,
    "tor_node": Flag.TOR,
}


class RiskSearch(msgspec.Struct):
    bot: Literal["all", "good", "bad", "none"] | None = None
    bot_info: Literal["all", "none"] | None = None
    bot_info_category: Names | None = None
    bot_info_identity: Names | None = None
    bot_info_provider: Names | None = None
    bot_info_name: Names | None = None
    bot_info_confidence: list[Literal["low", "medium", "high"]] | None = None
    vpn: bool | None = None
    virtual_machine: bool | None = None
    tampering: bool | None = None
    anti_detect_browser: bool | None = None
    incognito: bool | None = None
    privacy_settings: bool | None = None
    developer_tools: bool | None = None
    high_activity_device: bool | None = None
    tor_node: bool | None = None
    min_suspect_score: Annotated[float, Meta(ge=-1e9, le=1e9, description="only scores above this")] | None = None
    finding: _Code | None = None
    asn: Annotated[str, Meta(pattern="^([Aa][Ss])?[1-9][0-9]{0,9}$")] | None = None
    country: Annotated[str, Meta(pattern="^[A-Za-z]{2}$")] | None = None

    def risk_filters(self) -> RiskFilters | None:
        if all(getattr(self, name) is None for name in RiskSearch.__struct_fields__):
            return None
        asked = {flag: getattr(self, name) for name, flag in _SWITCHES.items()}
        asked |= {Flag.BAD_BOT: {"bad": True, "none": False}.get(self.bot or "")}
        one_of = {
            "bot_category": self.bot_info_category,
            "bot_identity": self.bot_info_identity,
            "bot_provider": self.bot_info_provider,
            "bot_name": self.bot_info_name,
            "asn": [int(self.asn.upper().removeprefix("AS"))] if self.asn else None,
            "country_code": [self.country.upper()] if self.country else None,
        }
        # A bot that is named is named with high confidence, so any other asks for one both good and not good.
        if self.bot_info_confidence and "high" not in self.bot_info_confidence:
            return RiskFilters(any_flag=Flag.GOOD_BOT, no_flag=Flag.GOOD_BOT)
        return RiskFilters(
            true_flags=sum(flag for flag, value in asked.items() if value is True),
            false_flags=sum(flag for flag, value in asked.items() if value is False),
            any_flag={"all": Flag.GOOD_BOT | Flag.BAD_BOT, "good": Flag.GOOD_BOT}.get(self.bot or "", 0),
            no_flag=Flag.GOOD_BOT if self.bot == "none" else 0,
            score_above=self.min_suspect_score,
            finding=POSITIONS.get(self.finding or ""),
            has_bot_info=self.bot_info == "all" if self.bot_info else True if self.bot_info_confidence else None,
            one_of={column: values for column, values in one_of.items() if values},
        )
