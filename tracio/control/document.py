"""The control document: the sites, keys and rings that every host must agree on."""

import hashlib
import secrets
from enum import StrEnum
from typing import Literal, Self

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError

PRIVATE_NODE = "local"
PRIVATE_URL = "private"  # stands for the Redis that the supervisor runs in its own data directory


def random_id() -> int:
    return secrets.randbelow(2**32 - 1) + 1


class ServerKey(msgspec.Struct, frozen=True):
    id: int
    agreement_key: bytes
    token_key: bytes
    created_at: int

    @classmethod
    def generate(cls) -> Self:
        scalar = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
        return cls(random_id(), scalar.to_bytes(32), secrets.token_bytes(32), now_ms())

    def private_key(self) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int.from_bytes(self.agreement_key), ec.SECP256R1())

    def public_point(self) -> bytes:
        return self.private_key().public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


class ApiKey(msgspec.Struct):
    """A site's secret key. It is random and long, so a plain hash is enough to keep it unrecoverable."""

    id: str
    digest: bytes
    created_at: int
    read_only: bool = False
    expires_at: int | None = None

    @staticmethod
    def digest_of(secret_key: str) -> bytes:
        return hashlib.sha256(secret_key.encode(errors="replace")).digest()

    @classmethod
    def generate(cls, *, read_only: bool = False) -> tuple[Self, str]:
        secret_key = f"sk_{secrets.token_hex(24)}"
        return cls(secrets.token_hex(4), cls.digest_of(secret_key), now_ms(), read_only), secret_key

    @property
    def is_live(self) -> bool:
        return self.expires_at is None or now_ms() < self.expires_at


class SealKey(msgspec.Struct, frozen=True):
    key: bytes
    starts_at: int


class Webhook(msgspec.Struct, frozen=True):
    id: str
    url: str
    secret: str  # signs each body, so it cannot be kept as a hash
    when: str = ""
    decisions: bool = False  # in place of events


class Site(msgspec.Struct):
    id: int
    name: str
    public_key: str
    hash_key: bytes  # never rotates: every stored hash and event ID depends on it
    api_keys: list[ApiKey] = []
    origins: list[str] = []
    threshold: float | None = None  # None follows the weights
    hide_result: bool = False
    truncate_addresses: bool = False
    retention_days: int = 90
    cookie_domain: str = ""
    keep_urls: bool = False
    deep_probes: bool = False
    show_risk: bool = False
    points: dict[str, int] = {}  # by the code of a finding, where they are not the default
    event_lifetime_s: int = 600  # how long an event is good for a decision
    sure_confidence: float = 0.9  # under this, a storage's joining of its visitor is a guess
    pair_days: int = 400  # how long pairs and trust last after their latest use
    trust_actions: list[str] = msgspec.field(default_factory=lambda: ["login"])  # those whose allow trusts a storage
    no_event: Literal["allow", "review", "block"] = "review"  # the least that a decision without an event gets
    created_at: int = 0
    has_imports: bool = False  # of accounts, which reach the record past the server
    rules: str = ""  # as the operator wrote them
    seal_keys: list[SealKey] = []
    webhooks: list[Webhook] = []
    people: dict[str, str] = {}  # each one's role in the dashboard, by the name that a proxy gives


class Layout(msgspec.Struct, frozen=True):
    """Where keys live: each ring maps node names to URLs."""

    shared: dict[str, str] = {}
    dedicated: dict[int, dict[str, str]] = {}  # by site ID
    is_cluster: bool = False  # then `shared` has one entry, the way into the cluster

    def ring_of(self, site_id: int) -> dict[str, str]:
        return self.dedicated.get(site_id, self.shared)

    @property
    def nodes(self) -> dict[str, str]:
        return {name: url for ring in (self.shared, *self.dedicated.values()) for name, url in ring.items()}


class Phase(StrEnum):
    """The steps of a ring change. Every host confirms one before the next begins."""

    COPY = "copy"  # read the old owner, write both
    SWITCH = "switch"  # read the new owner, write both
    CLEAN = "clean"  # the new owner alone, while the old copies are deleted


class Move(msgspec.Struct):
    id: str
    target: Layout
    phase: Phase


class Control(msgspec.Struct):
    deployment: str
    revision: int
    keys: list[ServerKey]  # the last is current
    journal_key: bytes  # encrypts the journal in Redis, and never rotates
    sites: list[Site] = []
    layout: Layout = Layout()  # empty until a server first starts
    move: Move | None = None

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_hex(8), 1, [ServerKey.generate()], secrets.token_bytes(32))

    @property
    def nodes(self) -> dict[str, str]:
        """Every node in use, including one that is joining."""
        return self.layout.nodes | (self.move.target.nodes if self.move else {})

    def rings_of(self, site_id: int) -> tuple[dict[str, str], dict[str, str] | None]:
        """The ring to read and write, and during a move the ring that also gets every write."""
        old = self.layout.ring_of(site_id)
        if self.move is None or (new := self.move.target.ring_of(site_id)) == old:
            return old, None
        return {Phase.COPY: (old, new), Phase.SWITCH: (new, old), Phase.CLEAN: (new, None)}[self.move.phase]

    def site(self, name: str) -> Site:
        for site in self.sites:
            if site.name == name:
                return site
        raise OperatorError(f"there is no site named {name!r}; `tracio site list` shows them")
