"""redis-py clients for everything off the hot path."""

import hashlib
import logging
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from tracio._core.base.limits import REDIS_FULL_PERCENT
from tracio.base.errors import OperatorError
from tracio.base.files import write_atomically
from tracio.base.logs import ThrottledLog
from tracio.control.document import PRIVATE_URL

log = logging.getLogger(__name__)

TIMEOUT_S = 1.0
REPLICATION_S = 0.3
MAX_SOCKET_PATH_BYTES = 100
MEMBERS_FILE = "cluster-members"
_MEMBER = re.compile(r"[\w.:%-]{1,253}:(\d{1,5})", re.ASCII)
_SETTINGS_IN_INFO: dict[str, tuple[str, Callable[[str], object]]] = {
    "maxmemory": ("maxmemory", int),
    "maxmemory_policy": ("maxmemory-policy", str),
    "aof_enabled": ("appendonly", "yes".__eq__),
}
_throttled_log = ThrottledLog(log)
FAILURES = (redis.RedisError, RedisClusterException, OSError)

# redis-py types each command for its blocking and asyncio clients at once, which helps neither.
Client = Any
T = TypeVar("T")


def private_socket(directory: Path) -> Path:
    """The private Redis's socket: in the data directory, unless that path is too long for the kernel."""
    path = directory / "redis.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH_BYTES:
        return path
    parent = Path(tempfile.gettempdir()) / f"tracio-{os.getuid()}"
    parent.mkdir(mode=0o700, exist_ok=True)
    if parent.lstat().st_uid != os.getuid() or parent.lstat().st_mode & 0o077:
        raise OperatorError(f"{parent} is open to other users; remove it, or use a shorter --data-dir")
    return parent / hashlib.sha256(bytes(directory.resolve())).hexdigest()[:16]


def socket_beside_redis(directory: Path, name: str) -> Path:
    beside = private_socket(directory)
    return beside.with_name(f"{name}.sock" if beside.parent == directory else f"{beside.name}.{name}")


def real_url(url: str, directory: Path) -> str:
    return f"unix://{quote(str(private_socket(directory)))}" if url == PRIVATE_URL else url


def known_members(directory: Path) -> list[str]:
    """The cluster's members as this host last saw them: other ways in, should the configured one be down."""
    members = read_members(directory)
    if members is None:
        log.warning("ignoring %s, which is damaged, until the cluster names its members", directory / MEMBERS_FILE)
    return members or []


def read_members(directory: Path) -> list[str] | None:
    """None if the file is damaged."""
    path = directory / MEMBERS_FILE
    members = path.read_text("ascii", "replace").split() if path.exists() else []
    return members if all(map(_is_address, members)) else None


def remember_members(directory: Path, cluster: Client) -> None:
    """A failure to do so must not look like the cluster's."""
    members = sorted(filter(_is_address, _members_of(cluster)))
    try:
        if members and members != read_members(directory):
            write_atomically(directory / MEMBERS_FILE, "\n".join(members).encode())
    except OSError as error:
        _throttled_log.warning("cannot record the cluster's members", extra={"reason": str(error)})


def _members_of(cluster: Client) -> set[str]:
    """The client knows the members that CLUSTER SLOTS named when it connected, and that leaves out a new replica.

    CLUSTER NODES has them all, but does not say by which host clients reach them, so the known ones tell.
    """
    known = {node.name for node in cluster.get_nodes()}
    try:
        listed = [(*address.rpartition(":")[::2], node) for address, node in cluster.cluster_nodes().items()]
    except FAILURES:  # as under an ACL that forbids it
        cluster.nodes_manager.initialize()
        return {node.name for node in cluster.get_nodes()}
    by_name = {f"{node.get('hostname') or ip}:{port}" for ip, port, node in listed}
    by_ip = {f"{ip}:{port}" for ip, port, _ in listed}
    by_port = {f"{cluster.get_default_node().host}:{port}" for _, port, _ in listed}
    return max(by_ip, by_name, by_port, key=lambda members: len(members & known))


def describe(client: Client) -> dict[str, Any]:
    """INFO, of which a managed Redis may give only a part, or nothing. CONFIG fills in the settings, if it may."""
    info: dict[str, Any] = {}
    with suppress(redis.ResponseError):
        info = client.info()
    with suppress(redis.ResponseError):
        for field, (setting, parse) in _SETTINGS_IN_INFO.items():
            if field not in info and (value := client.config_get(setting).get(setting)):
                info[field] = parse(value)
    return info


def is_nearly_full(info: Mapping[str, Any]) -> bool:
    limit = info.get("maxmemory", 0)
    return bool(limit and info.get("used_memory", 0) * 100 >= limit * REDIS_FULL_PERCENT)


def _is_address(text: str) -> bool:
    return bool((found := _MEMBER.fullmatch(text)) and 0 < int(found[1]) < 65536)


class Nodes:
    """A client per URL, made when first needed."""

    def __init__(self, directory: Path, timeout_s: float = TIMEOUT_S) -> None:
        self._directory = directory
        self._timeout_s = timeout_s
        self._clients: dict[str, Client] = {}
        self._members: list[str] | None = None  # those that the cluster's client began with
        self._threads = ThreadPoolExecutor(max_workers=32, thread_name_prefix="redis")

    def client(self, url: str, is_cluster: bool = False) -> Client:
        if is_cluster and (members := read_members(self._directory)) != self._members:
            self._members, self._clients = members, {}
        if (client := self._clients.get(url)) is None:
            client = self._clients[url] = self._connect(real_url(url, self._directory), is_cluster)
        return client

    def on_each(
        self, nodes: Mapping[str, str], is_cluster: bool, action: Callable[[Client], T]
    ) -> tuple[dict[str, T], dict[str, Exception]]:
        """The results and the failures by node name. A stalled node delays no other."""
        futures = {
            name: self._threads.submit(lambda url: action(self.client(url, is_cluster)), url)
            for name, url in nodes.items()
        }
        results: dict[str, T] = {}
        failures: dict[str, Exception] = {}
        for name, future in futures.items():
            try:
                results[name] = future.result()
            except FAILURES as error:
                failures[name] = error
        return results, failures

    def share_data(self, url: str, other_url: str, is_cluster: bool) -> bool:
        """Whether what is written to `url` shows at `other_url`: it is the same server, or its replica."""
        mark = f"tracio:mark:{secrets.token_hex(8)}"
        try:
            self.client(url, is_cluster).set(mark, "", ex=60)
            time.sleep(REPLICATION_S)
            return bool(self.client(other_url, is_cluster).exists(mark))
        except FAILURES:
            return False

    def _connect(self, url: str, is_cluster: bool) -> Client:
        options: dict[str, Any] = {
            "socket_timeout": self._timeout_s,
            "socket_connect_timeout": self._timeout_s,
            "protocol": 2,
            "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # once, for a connection that has gone stale
        }
        if not is_cluster:  # a failover leaves open connections on a replica, and a new one finds the primary
            return redis.Redis.from_url(url, retry_on_error=[redis.ReadOnlyError], **options)
        others = [address.rpartition(":") for address in known_members(self._directory)]
        seeds = [ClusterNode(host, int(port)) for host, _, port in others]  # type: ignore[no-untyped-call]
        # By default it would forget its seeds for the members that it finds, and those may move or be too few.
        options |= {"startup_nodes": seeds, "dynamic_startup_nodes": False, "require_full_coverage": False}
        return redis.RedisCluster.from_url(url, **options)
