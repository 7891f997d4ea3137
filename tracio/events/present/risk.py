"""An event's flags, findings and place under Fingerprint's names. What was not measured is absent, never false."""

from functools import lru_cache
from operator import attrgetter
from typing import Any

from tracio._core.risk.table import FINDINGS, Flag
from tracio.events.query.stored import Stored
from tracio.events.shapes import (
    AddressInfo,
    BotInfo,
    Finding,
    Geolocation,
    IpBlocklist,
    IpInfo,
    TamperingDetails,
    VpnMethods,
)

ONE_ODDITY_SCORE = 0.25  # below the 0.5 from which Fingerprint's users read an anomaly as tampering
_NOWHERE = Geolocation()
_BAD_BOTS = {position: each.code for position, each in enumerate(FINDINGS) if Flag.BAD_BOT in each.flags}


def findings_of(row: Stored) -> list[Finding] | None:
    """The heaviest first."""
    if not row.measured:
        return None
    return sorted(map(_finding, row.findings, row.finding_points), key=attrgetter("points"), reverse=True)


def risk_fields(row: Stored) -> dict[str, Any]:
    """Arguments for an Event."""
    if not row.measured:
        return {}
    fields, is_datacenter = _from_flags(row.measured, row.flags)
    bot_type = next(filter(None, map(_BAD_BOTS.get, row.findings)), row.bot_category)
    bot = BotInfo(row.bot_category, row.bot_provider, row.bot_name, row.bot_identity, "high") if row.bot_name else None
    return {
        **fields,
        "suspect_score": row.suspect_score,
        "bot_type": bot_type or None,
        "bot_info": bot,
        "ip_info": _ip_info(row, is_datacenter),
    }


@lru_cache(maxsize=1024)
def _finding(position: int, points: int) -> Finding:
    if position >= len(FINDINGS):
        return Finding(f"finding_{position}", points, "A later release of tracio found this.")
    return Finding(FINDINGS[position].code, points, FINDINGS[position].message)


@lru_cache(maxsize=1024)
def _from_flags(measured: int, flags: int) -> tuple[dict[str, Any], bool | None]:
    def value(flag: Flag) -> bool | None:
        return bool(flags & flag) if measured & flag else None

    bot = "good" if value(Flag.GOOD_BOT) else {True: "bad", False: "not_detected", None: None}[value(Flag.BAD_BOT)]
    tampering, tor = value(Flag.TAMPERING), value(Flag.TOR)
    anomaly = 1.0 if tampering else ONE_ODDITY_SCORE if value(Flag.ODDITY) else 0.0
    methods = VpnMethods(value(Flag.TIMEZONE_MISMATCH), value(Flag.PUBLIC_VPN), value(Flag.RELAY))
    fields = {
        "bot": bot,
        "tampering": tampering,
        "tampering_details": None if tampering is None else TamperingDetails(anomaly, value(Flag.ANTI_DETECT_BROWSER)),
        "virtual_machine": value(Flag.VIRTUAL_MACHINE),
        "incognito": value(Flag.INCOGNITO),
        "privacy_settings": value(Flag.PRIVACY_SETTINGS),
        "developer_tools": value(Flag.DEVELOPER_TOOLS),
        "high_activity_device": value(Flag.HIGH_ACTIVITY),
        "vpn": value(Flag.VPN),
        "vpn_methods": None if methods == VpnMethods() else methods,
        "ip_blocklist": None if tor is None else IpBlocklist(tor),
    }
    return fields, value(Flag.DATACENTER)


def _ip_info(row: Stored, is_datacenter: bool | None) -> IpInfo | None:
    has_point = bool(row.latitude or row.longitude)
    place = Geolocation(
        country_code=row.country_code or None,
        country_name=row.country_name or None,
        city_name=row.city_name or None,
        timezone=row.place_timezone or None,
        latitude=round(row.latitude, 4) if has_point else None,
        longitude=round(row.longitude, 4) if has_point else None,
        accuracy_radius=row.accuracy_km or None,
    )
    network = str(row.asn) if row.asn else None
    info = AddressInfo(
        row.ip_address, None if place == _NOWHERE else place, network, row.asn_name or None, is_datacenter
    )
    if info == AddressInfo(row.ip_address):
        return None
    return IpInfo(v6=info) if ":" in row.ip_address else IpInfo(v4=info)
