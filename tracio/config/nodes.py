"""redis-py clients for everything off the hot path."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from tracio.config.control import PRIVATE_URL
from tracio.errors import OperatorError

TIMEOUT_S = 1.0
MAX_SOCKET_PATH_BYTES = 100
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


def real_url(url: str, directory: Path) -> str:
    return f"unix://{quote(str(private_socket(directory)))}" if url == PRIVATE_URL else url


class Nodes:
    """A client per URL, made when first needed."""

    def __init__(self, directory: Path, timeout_s: float = TIMEOUT_S) -> None:
        self._directory = directory
        self._timeout_s = timeout_s
        self._clients: dict[str, Client] = {}
        self._threads = ThreadPoolExecutor(max_workers=32, thread_name_prefix="redis")

    def client(self, url: str, is_cluster: bool = False) -> Client:
        if url not in self._clients:
            self._clients[url] = self._connect(real_url(url, self._directory), is_cluster)
        return self._clients[url]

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

    def _connect(self, url: str, is_cluster: bool) -> Client:
        options: dict[str, Any] = {
            "socket_timeout": self._timeout_s,
            "socket_connect_timeout": self._timeout_s,
            "protocol": 2,
            "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # once, for a connection that has gone stale
        }
        if is_cluster:
            return redis.RedisCluster.from_url(url, require_full_coverage=False, **options)
        return redis.Redis.from_url(url, **options)
