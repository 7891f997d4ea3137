"""Every setting, once. Each is a flag, a TRACIO_* variable and a key of the TOML file, in that order of force."""

import ipaddress
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tracio.base import container_limits, user_files
from tracio.base.errors import OperatorError
from tracio.base.formats import Format
from tracio.control.urls import check_clickhouse_url, check_redis_url, check_web_url, parse_nodes

MAX_FILE_BYTES = 4_000_000

Port = Annotated[int, Meta(ge=0, le=65535)]

_OPTIONAL_HEADER = r"^([A-Za-z][A-Za-z0-9_-]{0,63})?\Z"


def _about(text: str, metavar: str, **bounds: Any) -> Meta:
    return Meta(description=text, title=metavar, **bounds)


def _default_data_dir() -> str:
    return str(Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "tracio")


def _default_workers() -> int:
    return min(container_limits.cores(), 16)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    data_dir: Annotated[str, _about("where keys and the embedded stores live", "DIR")] = msgspec.field(
        default_factory=_default_data_dir
    )
    secret_file: Annotated[str, _about("a file with the secret that all hosts share", "FILE")] = ""
    secret: Annotated[str, _about("that secret itself; prefer the file or the variable", "TEXT")] = ""
    redis: Annotated[tuple[str, ...], _about("a node of the first ring; repeatable", "NAME=URL")] = ()
    redis_cluster: Annotated[str, _about("use Redis Cluster, through any of its nodes", "URL")] = ""
    clickhouse: Annotated[str, _about("a ClickHouse server, in place of the embedded one", "URL")] = ""
    clickhouse_cluster: Annotated[
        str, _about("that server's cluster, if it is in several; `off` for tables on it alone", "NAME")
    ] = ""
    host: Annotated[str, _about("the public port's address", "HOST")] = "127.0.0.1"
    port: Annotated[Port, _about("the public port", "PORT")] = 8080
    admin_host: Annotated[str, _about("the admin port's address", "HOST")] = "127.0.0.1"
    admin_port: Annotated[Port, _about("the admin port", "PORT")] = 8081
    sign_in_header: Annotated[
        str, _about("the header in which a proxy names the signed-in person", "NAME", pattern=_OPTIONAL_HEADER)
    ] = ""
    sign_in_proxy: Annotated[tuple[str, ...], _about("a proxy that may name that person; repeatable", "CIDR")] = ()
    workers: Annotated[int, _about("processes on the public port", "N", ge=1, le=256)] = msgspec.field(
        default_factory=_default_workers
    )
    trusted_proxy: Annotated[tuple[str, ...], _about("a proxy that may name the client; repeatable", "CIDR")] = ()
    forwarded_header: Annotated[
        str, _about("the header in which proxies name the client", "NAME", pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}\Z")
    ] = "X-Forwarded-For"
    proxy_hops: Annotated[
        int, _about("how many proxies append to that header, if their addresses are not known", "N", ge=0, le=16)
    ] = 0
    tls_header: Annotated[
        str, _about("the header in which a proxy describes the TLS handshake", "NAME", pattern=_OPTIONAL_HEADER)
    ] = ""
    idle_timeout: Annotated[
        int, _about("seconds before an idle connection is closed, on both ports", "SECONDS", ge=1, le=86400)
    ] = 920  # a balancer must be the one to close, and the most patient common one waits 900
    rate_limit: Annotated[
        int, _about("visits a minute without a token, per address; 0 for no limit", "N", ge=0, le=10**9)
    ] = 6000
    idle_days: Annotated[int, _about("days without a visit before a profile expires", "DAYS", ge=1, le=3650)] = 90
    spool_limit_mb: Annotated[int, _about("room for events that wait for ClickHouse", "MB", ge=1)] = 4096
    weights: Annotated[str, _about("matching weights from `tracio fit`", "FILE")] = ""
    disposable_domains: Annotated[str, _about("throw-away e-mail domains, in place of the shipped list", "FILE")] = ""
    audit_every: Annotated[
        int, _about("one token visit in this many also measures the search; 0 for none", "N", ge=0, le=10**9)
    ] = 100
    ipdata_source: Annotated[
        tuple[str, ...], _about("where `tracio ipdata update` fetches a kind, or KIND=off; repeatable", "KIND=URL")
    ] = ()
    public_url: Annotated[
        tuple[str, ...], _about("the public port as browsers reach it, to verify signed agents; repeatable", "URL")
    ] = ()
    demo_site: Annotated[
        bool, _about("whether a first start on the built-in Redis makes the demo site", "true|false")
    ] = True
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _about("the least to log", "LEVEL")] = "info"

    @property
    def directory(self) -> Path:
        return Path(self.data_dir).expanduser().absolute()

    @property
    def nodes(self) -> dict[str, str]:
        return parse_nodes(self.redis)

    @property
    def trusted_networks(self) -> list[str]:
        return [str(network) for network in _networks("trusted_proxy", self.trusted_proxy)]

    @property
    def sign_in_networks(self) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
        return _networks("sign_in_proxy", self.sign_in_proxy)


def _networks(setting: str, cidrs: tuple[str, ...]) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(cidr.strip(), strict=False) for cidr in cidrs]
    except ValueError as error:
        raise OperatorError(f"{setting}: {error}") from None


NAMES = Settings.__struct_fields__
LISTS = ("redis", "trusted_proxy", "sign_in_proxy", "ipdata_source", "public_url")


def load(flags: Mapping[str, Any], config: str | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    config = config or environ.get("TRACIO_CONFIG")
    values = _read_file(Path(config)) if config else {}
    for name in NAMES:
        if text := environ.get(f"TRACIO_{name.upper()}", "").strip():
            values[name] = text
        if flags.get(name) is not None:
            values[name] = flags[name]
    for name in LISTS:
        if isinstance(values.get(name), str):
            values[name] = re.split(r"[\s,]+", values[name].strip(" ,"))
    try:
        settings = msgspec.convert(user_files.tidy(values, Settings), Settings, strict=False)
    except msgspec.ValidationError as error:
        raise OperatorError(f"bad setting: {str(error).replace('$.', '')}") from None
    _check(settings)
    return settings


def _read_file(path: Path) -> dict[str, Any]:
    document = user_files.read_toml(path, user_files.read_text(str(path), MAX_FILE_BYTES))
    found = document.pop("format", 1)
    if not isinstance(found, int):
        raise OperatorError(f"{path}: format must be a whole number")
    Format.SETTINGS_FILE.require(found, path)
    values = user_files.by_name(document, NAMES, path)
    if isinstance(values.get("redis"), dict):
        values["redis"] = [f"{name}={url}" for name, url in values["redis"].items()]
    return values


def _check(settings: Settings) -> None:
    if not settings.trusted_networks and (
        settings.proxy_hops or settings.forwarded_header.lower() != "x-forwarded-for"
    ):
        raise OperatorError("forwarded_header and proxy_hops need trusted_proxy: the address of the nearest proxy")
    if settings.tls_header and not settings.trusted_networks:
        raise OperatorError("tls_header needs trusted_proxy: the address of the proxy that sets it")
    if bool(settings.sign_in_networks) != bool(settings.sign_in_header):
        raise OperatorError("give both sign_in_header and sign_in_proxy, the address of the proxy that sets it")
    if settings.nodes and settings.redis_cluster:
        raise OperatorError("give either redis or redis_cluster, not both")
    if settings.redis_cluster:
        check_redis_url(settings.redis_cluster)
    if settings.clickhouse:
        check_clickhouse_url(settings.clickhouse)
    elif settings.clickhouse_cluster:
        raise OperatorError("clickhouse_cluster needs clickhouse: the URL of one of the cluster's servers")
    for url in settings.public_url:
        check_web_url(url)
