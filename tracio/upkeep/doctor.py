"""Checks of an installation. Each finding says how to fix it, and no check changes anything."""

import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracio._core.base.limits import MAX_CONNECTIONS
from tracio.addresses import proxy_watch
from tracio.addresses.status import states_of, troubles
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.directory_lock import running_server
from tracio.base.errors import OperatorError
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import describe, is_nearly_full
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.urls import is_loopback, redact
from tracio.control.vault import holds_deployment
from tracio.decisions.mailboxes import DisposableDomains
from tracio.events.query.risk_counts import WIDESPREAD_REMEDY
from tracio.identity.weights import load_weights
from tracio.processes.admin.command_client import RowsRequest, ask_server
from tracio.stores.clickhouse import peers
from tracio.stores.journal.erasures import waiting_in
from tracio.stores.journal.store import Journal, JournalUnavailable
from tracio.stores.redis.connections import UNGUARDED, UNGUARDED_REMEDY
from tracio.stores.redis.server import find_redis_server
from tracio.stores.redis.status import ring_nodes
from tracio.upkeep.check_clickhouse import check_clickhouse
from tracio.upkeep.check_files import check_disk, check_files
from tracio.upkeep.check_journal import check_journal
from tracio.upkeep.diagnosis import Diagnosis

OLDEST_REDIS = (6, 2)  # ring changes use ZADD's GT and LT
REDIS_NEEDS = {  # by the field of INFO that tells
    "redis_version": "version 6.2 or later",
    "role": "the primary's address",
    "aof_enabled": "`appendonly yes`",
    "maxmemory_policy": "`maxmemory-policy noeviction`",
}
FILE_LIMIT = MAX_CONNECTIONS + 1024


def examine(settings: Settings) -> Iterator[Diagnosis]:
    for subject, check in _CHECKS.items():
        findings: list[Diagnosis] = []
        try:
            findings.extend(check(settings))  # those before an error stay
        except (OperatorError, OSError) as error:
            findings.append(Diagnosis("error", subject, str(error)))
        yield from findings or [Diagnosis("ok", subject, "nothing to fix")]


def _settings(settings: Settings) -> Iterator[Diagnosis]:
    load_weights(settings.weights)
    DisposableDomains(settings.disposable_domains)
    if not is_loopback(settings.admin_host):
        text = "the admin port is reachable from other hosts, without TLS, and /metrics has no login"
        yield Diagnosis("warning", "settings", text, "keep it on a private network, or behind an HTTPS proxy")
    if is_loopback(settings.host) and not settings.trusted_proxy:
        text = "no proxy is trusted, so behind one all visitors would share its address"
        yield Diagnosis("warning", "settings", text, "set trusted_proxy to the proxy's address, such as 127.0.0.1")
    if any(network.endswith("/0") for network in settings.trusted_networks):
        yield Diagnosis(
            "warning", "settings", "any client can forge its address", "narrow trusted_proxy to your proxies"
        )


def _keys(settings: Settings) -> Iterator[Diagnosis]:
    directory = settings.directory
    paths = [directory, directory / "secret", directory / "control", *map(Path, filter(None, [settings.secret_file]))]
    for path in paths:
        if path.exists() and path.stat().st_mode & 0o077:
            yield Diagnosis("error", "keys", f"other users can reach {path}", f"chmod go= {path}")
    if not holds_deployment(directory):
        yield Diagnosis("ok", "keys", f"{directory} holds no deployment yet; `tracio serve` will make or join one")
    registry = Registry(settings, read_only=True)
    if damage := registry.recover():
        yield Diagnosis("warning", "keys", damage, "start the server, which writes the file again")
    registry.latest()


def _redis(settings: Settings) -> Iterator[Diagnosis]:
    registry = Registry(settings, read_only=True)
    registry.recover()
    urls = ring_nodes(registry)[0] or registry.given_nodes or {"local": PRIVATE_URL}
    if PRIVATE_URL in urls.values() and not running_server(settings.directory):
        yield Diagnosis("ok", "redis", f"tracio serve will run {find_redis_server()}")
        urls = {name: url for name, url in urls.items() if url != PRIVATE_URL}
    infos, failures = registry.nodes.on_each(urls, False, lambda client: client.ping() and describe(client))
    for name, error in failures.items():
        remedy = f"start it, or check the address and password of {redact(urls[name])}"
        yield Diagnosis("error", f"redis {name}", str(error), remedy)
    for name, info in infos.items():
        subject = f"redis {name}"
        if urls[name] == PRIVATE_URL and not info["aof_enabled"]:
            text = "for lack of room on the disk, changes to profiles are only in memory"
            yield Diagnosis("error", subject, text, "free some space before a restart or a backup")
            continue
        yield from list(_redis_node(subject, info)) or [Diagnosis("ok", subject, f"version {info['redis_version']}")]


def _redis_node(subject: str, info: dict[str, Any]) -> Iterator[Diagnosis]:
    version, policy = str(info.get("redis_version", "")), info.get("maxmemory_policy", "noeviction")
    if version and tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_REDIS:
        yield Diagnosis("error", subject, f"version {version} is too old", "upgrade to 6.2 or later")
    if info.get("role", "master") != "master":
        yield Diagnosis("error", subject, "it is a read-only replica", "give tracio the primary's address")
    if not info.get("aof_enabled", True):
        yield Diagnosis("warning", subject, "a restart would lose recent profiles", "set `appendonly yes`")
    if policy != "noeviction":
        text = f"under {policy}, profiles can vanish unnoticed"
        yield Diagnosis("warning", subject, text, "set `maxmemory-policy noeviction`")
    if not {"used_memory", "maxmemory"} <= info.keys():
        yield Diagnosis("warning", subject, f"it {UNGUARDED}", UNGUARDED_REMEDY)
    elif not info["maxmemory"]:
        yield Diagnosis("warning", subject, "a flood of invented devices could exhaust its host", "set `maxmemory`")
    elif is_nearly_full(info):
        yield Diagnosis("error", subject, "it is too full for new visitors", "raise `maxmemory`, or `tracio ring add`")
    if unknown := [need for field, need in REDIS_NEEDS.items() if field not in info]:
        yield Diagnosis("warning", subject, "it hides some settings", f"check with its provider: {', '.join(unknown)}")


def _journal(settings: Settings) -> Iterator[Diagnosis]:
    found = check_journal(settings.directory)
    yield from found
    if found and all(each.level == "ok" for each in found):
        yield from _erasures(settings)


def _erasures(settings: Settings) -> Iterator[Diagnosis]:
    with suppress(JournalUnavailable):  # its format is an earlier one
        if trouble := waiting_in(Journal(settings.directory)).trouble:
            if running_server(settings.directory):
                remedy = "a large store takes minutes; if one fails, `cannot purge` in the server's log says why"
                yield Diagnosis("error", "erasures", trouble, remedy)
            else:
                yield Diagnosis("warning", "erasures", trouble, "start the server, which finishes them")


def _hosts(settings: Settings) -> Iterator[Diagnosis]:
    registry = Registry(settings, read_only=True)
    registry.recover()
    if hosts := peers.hosts_apart(registry):
        yield Diagnosis("warning", "hosts", f"{peers.CAUSE}: {', '.join(hosts)}", peers.REMEDY)


def _addresses(settings: Settings) -> Iterator[Diagnosis]:
    if text := proxy_watch.noted(settings.directory):
        yield Diagnosis("warning", "addresses", text, proxy_watch.REMEDY)


def _findings(settings: Settings) -> Iterator[Diagnosis]:
    if not running_server(settings.directory):
        yield Diagnosis("ok", "findings", "only a running server is asked for them")
        return
    try:
        for site in Registry(settings, read_only=True).latest().sites:
            for code, share in ask_server(settings.directory, RowsRequest(site.id, now_ms() - DAY_MS, widespread=True)):
                text = f"{share:.0%} of the last day's events of the site {site.name} have `{code}`"
                yield Diagnosis("warning", "findings", text, WIDESPREAD_REMEDY)
    except OperatorError as error:  # another check reports the cause
        yield Diagnosis("ok", "findings", f"not checked, since {error}")


def _address_data(settings: Settings) -> Iterator[Diagnosis]:
    for is_fault, text, remedy in troubles(settings, states_of(settings.directory)):
        yield Diagnosis("error" if is_fault else "warning", "address data", text, remedy)


def _file_limit(_: Settings) -> Iterator[Diagnosis]:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if 0 <= limit < FILE_LIMIT:
        remedy = f"raise it to {FILE_LIMIT} with LimitNOFILE or `ulimit -Hn`"
        yield Diagnosis("warning", "file limit", f"a worker can hold only {limit} connections", remedy)


_CHECKS = {
    "settings": _settings,
    "keys": _keys,
    "redis": _redis,
    "clickhouse": check_clickhouse,
    "hosts": _hosts,
    "addresses": _addresses,
    "address data": _address_data,
    "findings": _findings,
    "journal": _journal,
    "files": check_files,
    "disk": check_disk,
    "file limit": _file_limit,
}
