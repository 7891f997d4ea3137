"""What the deciders and the admin process behind them agree on: who may call, and how requests are passed on."""

from pathlib import Path
from typing import NamedTuple

from tracio._core.base.errors import Refusal
from tracio.control.document import ApiKey, Control, Site
from tracio.control.nodes import socket_beside_redis

PEER_HEADER = b"x-tracio-peer"  # the client's address. A decider's own calls have none.
INTERNAL = "/internal/"  # the routes for those calls
MAX_FORM_BYTES = 8 << 20  # the dashboard's largest cluster, of the longest names


def admin_socket(directory: Path) -> Path:
    return socket_beside_redis(directory, "admin")


class Access(NamedTuple):
    site: Site
    key: ApiKey


class SecretKeys:
    def __init__(self) -> None:
        self._indexed: Control | None = None
        self._by_digest: dict[bytes, Access] = {}

    def find(self, control: Control, secret_key: str) -> Access | None:
        if control is not self._indexed:
            self._by_digest = {key.digest: Access(site, key) for site in control.sites for key in site.api_keys}
            self._indexed = control
        found = self._by_digest.get(ApiKey.digest_of(secret_key.strip()))
        return found if found and found.key.is_live else None

    def admit(self, control: Control, authorization: str, *, to_change: bool) -> Access:
        scheme, _, secret_key = authorization.partition(" ")
        if scheme.lower() != "bearer" or not secret_key.strip():
            raise Refusal(403, "secret_api_key_required", "send the site's secret key as a bearer token")
        if (access := self.find(control, secret_key)) is None:
            raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")
        if to_change and access.key.read_only:
            raise Refusal(403, "feature_not_enabled", "this key is read-only")
        return access
