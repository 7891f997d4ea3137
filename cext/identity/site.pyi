from typing import Protocol

from ..redis.commands import Store
from .erased import ErasedVisitors
from .score import Model

class SiteSettings(Protocol):
    id: int
    public_key: str
    hash_key: bytes
    origins: list[str]
    threshold: float | None
    hide_result: bool
    truncate_addresses: bool
    keep_urls: bool
    cookie_domain: str
    @property
    def show_risk(self) -> bool: ...
    @property
    def deep_probes(self) -> bool: ...
    @property
    def points(self) -> dict[str, int]: ...
    @property
    def event_lifetime_s(self) -> int: ...

class Site:
    def __init__(
        self,
        site: SiteSettings,
        store: Store,
        model: Model,
        erased: ErasedVisitors,
        idle_days: int,
        sealer: object = None,
        own_origins: list[str] | None = None,
    ) -> None: ...
