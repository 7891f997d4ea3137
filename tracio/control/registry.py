"""The control document across hosts: every data directory and Redis node holds a copy, and the newest wins."""

import copy
import logging
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import TypeVar

from tracio.base.errors import OperatorError
from tracio.control.document import PRIVATE_NODE, PRIVATE_URL, Control
from tracio.control.nodes import FAILURES, Client, Nodes
from tracio.control.settings import Settings
from tracio.control.urls import redact
from tracio.control.vault import Unreadable, Vault, WrongSecret

log = logging.getLogger(__name__)

KEY = "tracio:control"
MAX_EDIT_ATTEMPTS = 50

_PUBLISH = (files(__package__) / "publish.lua").read_text()
T = TypeVar("T")


class Registry:
    def __init__(
        self, settings: Settings, *, read_only: bool = False, notify: Callable[[str], None] = log.info
    ) -> None:
        """`notify` is told when the data directory becomes a deployment's."""
        self.settings = settings
        self._notify = notify
        self.vault = Vault(settings, read_only=read_only)
        self.nodes = Nodes(settings.directory)

    @property
    def given_nodes(self) -> dict[str, str]:
        """The nodes that the settings name. They only lead to the document, which has the last word."""
        return {"cluster": self.settings.redis_cluster} if self.settings.redis_cluster else self.settings.nodes

    def latest(self) -> Control:
        """The newest copy within reach, which this host then keeps. Shared, so do not modify it."""
        if damage := self.recover():
            log.warning("%s", damage)
        asked: set[str] = set()
        while True:
            control = self.vault.current()
            is_cluster = control.layout.is_cluster if control.nodes else bool(self.settings.redis_cluster)
            nodes = {name: url for name, url in (control.nodes or self.given_nodes).items() if url not in asked}
            if not nodes:
                return control
            asked.update(nodes.values())
            self.absorb(self.nodes.on_each(nodes, is_cluster, lambda client: client.get(KEY))[0])

    def recover(self) -> str:
        """Replaces this host's copy if it cannot be read, and then returns what to tell the operator."""
        try:
            self.vault.current()
        except Unreadable as error:
            cause = f"the control document {self.vault.path} is {'damaged' if self.vault.path.exists() else 'missing'}"
            if (control := self._other_copy()) is None:
                doubt = f"{error}; if the secret is right, " if isinstance(error, WrongSecret) else ""
                raise OperatorError(
                    f"{doubt}{cause}, and neither {self.vault.spare_path.name} nor a Redis within reach has a copy; "
                    "name one with --redis or --redis-cluster, or put back the files `control` and `secret` from a "
                    "backup or another host"
                ) from None
            self.vault.replace_damaged(control)
            return f"{cause}, so another copy, of revision {control.revision}, takes its place"
        return ""

    def absorb(self, copies: Mapping[str, bytes | None]) -> None:
        """Takes in what some nodes hold under KEY."""
        for name, sealed in copies.items():
            if sealed is None:
                continue
            found, own = self.vault.open(sealed, f"Redis node {name}"), self.vault.current()
            if found.deployment != own.deployment:
                self._join(name, found)
            elif found.revision > own.revision:
                self.vault.keep(found)

    def edit(self, change: Callable[[Control], T], *, without: Collection[str] = ()) -> T:
        """Applies `change` to the newest document, again if another edit comes between. `without` are lost nodes."""
        for _ in range(MAX_EDIT_ATTEMPTS):
            before = self.latest()
            control = copy.deepcopy(before)
            result = change(control)
            control.revision += 1
            if self._commit(before, control, without):
                self.vault.keep(control)
                if before.revision == 1:
                    self._notify(f"made a new deployment in {self.settings.directory}")
                self.spread(control, before.nodes | control.nodes)  # a node that leaves points the way to the rest
                return result
        raise OperatorError("the control document keeps changing under this edit; try again")

    def spread(self, control: Control, nodes: Mapping[str, str]) -> dict[str, Exception]:
        """Gives `control` to each node that lacks it, and returns the failures."""
        sealed = self.vault.seal(control)
        return self.nodes.on_each(nodes, control.layout.is_cluster, lambda client: publish(client, sealed))[1]

    def _other_copy(self) -> Control | None:
        """The newest that this host's secret opens. The spare is surely this deployment's."""
        is_cluster, spare = bool(self.settings.redis_cluster), self.vault.spare_path
        given = self.nodes.on_each(self.given_nodes, is_cluster, lambda client: client.get(KEY))[0].values()
        copies = sorted(filter(None, given), reverse=True)  # each begins with its revision
        for sealed in [spare.read_bytes(), *copies] if spare.exists() else copies:
            with suppress(Unreadable):
                return self.vault.open(sealed, "another copy")
        return None

    def _commit(self, before: Control, control: Control, without: Collection[str]) -> bool:
        """Compare-and-set in the one place that all editors of `before` use."""
        if PRIVATE_URL in control.layout.nodes.values() or not control.layout.nodes:  # a lone host: its file
            with self.vault.lock():
                is_current = self.vault.read().revision == before.revision
                if is_current:
                    self.vault.overwrite(control)
                return is_current
        addresses = before.layout.shared | control.layout.shared
        name = min(set(before.layout.shared) - set(without) or control.layout.shared)
        try:
            return publish(self.nodes.client(addresses[name], control.layout.is_cluster), self.vault.seal(control))
        except FAILURES as error:
            raise OperatorError(
                f"changes go through Redis node {name} at {redact(addresses[name])}, which failed: {error}"
            ) from None

    def _join(self, name: str, found: Control) -> None:
        """A host that has never served adopts the deployment that it finds, and brings its sites along."""
        own = self.vault.current()
        if own.nodes:
            raise OperatorError(f"Redis node {name} belongs to another tracio deployment; give each its own database")
        if PRIVATE_URL in found.nodes.values():
            raise OperatorError(
                f"the ring includes another host's private Redis; run `tracio ring remove {PRIVATE_NODE}` there first"
            )
        with self.vault.lock():
            self.vault.overwrite(found)
        if self.vault.read_only:
            return
        self._notify(f"{self.settings.directory} has joined the deployment in Redis node {name}")
        for site in own.sites:
            if all(site.name != other.name for other in found.sites):
                self.edit(lambda control, site=site: control.sites.append(site))  # type: ignore[misc]


def publish(client: Client, sealed: bytes) -> bool:
    return bool(client.eval(_PUBLISH, 1, KEY, sealed))
