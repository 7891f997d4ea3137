"""Reads and checks a file of sites. In what it returns, None stands for a key that the file leaves out."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tracio.base import user_files
from tracio.base.errors import OperatorError
from tracio.control import sites
from tracio.decisions.rules.ruleset import read_rules
from tracio.webhooks import filters

MAX_FILE_BYTES = 4_000_000
MAX_SECRET_BYTES = 1_000

T = TypeVar("T", bound=msgspec.Struct)


class DeclaredWebhook(msgspec.Struct):
    url: str
    when: str = ""
    decisions: bool = False
    secret_file: str | None = None


class _Entry(msgspec.Struct):
    name: str
    public_key: str | None = None
    secret_key_file: str | None = None
    origins: list[str] | str | None = None
    threshold: float | str | None = None
    retention_days: int | None = None
    hide_result: bool | None = None
    truncate_addresses: bool | None = None
    keep_urls: bool | None = None
    cookie_domain: str | None = None
    deep_probes: bool | None = None
    show_risk: bool | None = None
    points: dict[str, int] | None = None
    event_lifetime_s: int | None = None
    sure_confidence: float | None = None
    pair_days: int | None = None
    trust_actions: list[str] | str | None = None
    no_event: str | None = None
    people: dict[str, str] | None = None
    rules_file: str | None = None
    webhook: list[dict[str, Any]] | None = None


class DeclaredSite(msgspec.Struct):
    name: str
    public_key: str | None
    secret_key: str | None
    settings: dict[str, Any]
    people: dict[str, str] | None
    rules: str | None
    webhooks: list[tuple[DeclaredWebhook, str | None]] | None  # each with its secret


def read_sites(path: Path) -> list[DeclaredSite]:
    document = user_files.by_name(
        user_files.read_toml(path, user_files.read_text(str(path), MAX_FILE_BYTES)), ["site"], path
    )
    entries = document.get("site")
    if not entries or not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise OperatorError(f"{path} has no sites; start each with a line [[site]]")
    declared = []
    for number, entry in enumerate(entries, 1):
        try:
            declared.append(_read_site(_convert(entry, _Entry, path), path))
        except OperatorError as error:
            raise OperatorError(f"site {entry.get('name', number)!r}: {error}") from None
    _refuse_repeats("the site", [each.name for each in declared])
    return declared


def _convert(table: dict[str, Any], struct: type[T], path: Path) -> T:
    try:
        return msgspec.convert(user_files.by_name(table, struct.__struct_fields__, path), struct, strict=False)
    except msgspec.ValidationError as error:
        raise OperatorError(str(error).replace("$.", "")) from None


def _read_site(entry: _Entry, path: Path) -> DeclaredSite:
    if entry.public_key is not None and not re.fullmatch(r"[A-Za-z0-9_]{12,40}", entry.public_key):
        raise OperatorError("a public key is 12 to 40 letters, digits and underscores")
    rules = entry.rules_file and read_rules(str(path.parent / entry.rules_file))[0]
    webhooks = None
    if entry.webhook is not None:
        declared = [_convert(table, DeclaredWebhook, path) for table in entry.webhook]
        for each in filter(lambda each: each.when, declared):
            filters.check(each.when, decisions=each.decisions)
        _refuse_repeats("the webhook", [(each.url.strip(), each.decisions) for each in declared])
        webhooks = [(each, _secret(path, each.secret_file)) for each in declared]
    secret_key = _secret(path, entry.secret_key_file)
    return DeclaredSite(
        entry.name.strip(), entry.public_key, secret_key, _settings(entry), entry.people, rules, webhooks
    )


def _settings(entry: _Entry) -> dict[str, Any]:
    """Through the readers of the command line, so that both have the same limits."""
    settings = {}
    for name, read in sites.SETTINGS.items():
        match getattr(entry, name):
            case None:
                continue
            case dict(points):
                settings[name] = read(f"{code}={number}" for code, number in points.items())
            case str(one) if name in ("origins", "trust_actions"):
                settings[name] = read([one])
            case bool(value) | list(value):
                settings[name] = read(value)
            case value:
                settings[name] = read(str(value))
    return settings


def _secret(path: Path, name: str | None) -> str | None:
    if name is None:
        return None
    secret = user_files.read_text(str(path.parent / name), MAX_SECRET_BYTES).strip()
    if not re.fullmatch("[!-~]{32,}", secret):
        raise OperatorError(f"{name} must hold 32 or more random characters and no space; try `openssl rand -hex 24`")
    return secret


def _refuse_repeats(what: str, values: list[Any]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise OperatorError(f"{what} {value!r} is given twice")
