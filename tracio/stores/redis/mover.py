"""Carries a ring change through its phases on a running system. Its state is in Redis, so any host can resume it."""

import secrets
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

import msgspec

from tracio._core.redis.ring import Ring
from tracio.base.errors import OperatorError
from tracio.control.document import Control, Layout, Move, Phase
from tracio.control.nodes import FAILURES, Client, Nodes, describe
from tracio.control.registry import KEY, Registry
from tracio.control.urls import redact
from tracio.stores.redis import leases
from tracio.stores.redis.conversion import require_converted
from tracio.stores.redis.keys import pattern, site_of
from tracio.stores.redis.transfer import copy_keys

SCAN_KEYS = 100  # small, since Redis serves nobody else during a step
REPLY_TIMEOUT_S = 10.0
CURSOR_TTL_S = 600  # after a longer pause the scan starts again

# Told the step's name, the keys that it has looked at, and about how many there are.
Progress = Callable[[str, int, int], None]


class Mover:
    def __init__(self, registry: Registry, keys_per_second: int, progress: Progress) -> None:
        self._registry = registry
        self._nodes = Nodes(registry.settings.directory, REPLY_TIMEOUT_S)
        self._keys_per_second = keys_per_second
        self._progress = progress
        self.copied = 0

    def begin(self, change: Callable[[Control], Layout]) -> None:
        """Records the change, or finds it already recorded."""
        control = self._registry.latest()
        target = change(control)
        if control.move:
            if control.move.target != target:
                raise OperatorError("another ring change is under way; use `tracio ring resume` or `ring cancel`")
            return
        self._reach(control.nodes | target.nodes)
        for name in target.nodes.keys() - control.nodes.keys():
            self._prepare(control, name, target.nodes[name])

        def record(current: Control) -> None:
            if current.move or current.layout != control.layout:
                raise OperatorError("another ring change began at the same moment")
            current.move = Move(secrets.token_hex(4), target, Phase.COPY)

        self._registry.edit(record)

    def finish(self) -> None:
        try:
            while move := (control := self._registry.latest()).move:
                leases.await_hosts(self._registry, control, partial(self._progress, "waiting for hosts"))
                if move.phase is Phase.COPY:
                    for url in control.nodes.values():
                        require_converted(self._nodes.client(url))
                    self._copy(control, move)
                elif move.phase is Phase.CLEAN:
                    self._clean(control, move)
                self._advance(move)
        except FAILURES as error:
            raise OperatorError(f"the ring change is paused, as Redis failed: {error}; `tracio ring resume`") from None

    def _reach(self, nodes: dict[str, str]) -> None:
        for name, error in self._registry.nodes.on_each(nodes, False, lambda client: client.ping())[1].items():
            raise OperatorError(
                f"cannot reach Redis node {name} at {redact(nodes[name])}: {error}; "
                "if a node of the ring is lost for good, `tracio ring remove NAME --lost` gives up its profiles"
            )

    def _prepare(self, control: Control, name: str, url: str) -> None:
        """A new node must not be a member by another address, nor hold outdated keys that a merge would revive."""
        client, mark = self._nodes.client(url), f"tracio:newcomer:{secrets.token_hex(8)}"
        try:
            client.set(mark, "", ex=60)
            if (sealed := client.get(KEY)) is not None:
                found = self._registry.vault.open(sealed, f"Redis node {name}")
                if found.deployment != control.deployment:
                    raise OperatorError(f"Redis node {name} belongs to another tracio deployment")
            for member, member_url in control.nodes.items():
                if self._nodes.client(member_url).exists(mark):
                    raise OperatorError(f"{redact(url)} is the node {member} by another address")
            ours = {site.id for site in control.sites}
            for key in client.scan_iter(pattern(), count=1000):
                if site_of(key) in ours:
                    client.unlink(key)
        except FAILURES as error:
            raise OperatorError(f"cannot use Redis node {name} at {redact(url)}: {error}") from None

    def _copy(self, control: Control, move: Move) -> None:
        old_owner, new_owner = _owners(control.layout), _owners(move.target)
        for name, keys in self._scan("copying", control.layout.nodes, move):
            leaving: dict[str, list[bytes]] = {}
            for key in keys:
                if old_owner(key) == name != new_owner(key):
                    leaving.setdefault(new_owner(key), []).append(key)
            for destination, moved in leaving.items():
                copy_keys(
                    moved, self._nodes.client(control.nodes[name]), self._nodes.client(control.nodes[destination])
                )
                self.copied += len(moved)

    def _clean(self, control: Control, move: Move) -> None:
        new_owner = _owners(move.target)
        for name, keys in self._scan("cleaning up", control.nodes, move):
            if strays := [key for key in keys if new_owner(key) != name]:
                self._nodes.client(control.nodes[name]).unlink(*strays)

    def _scan(self, step: str, nodes: dict[str, str], move: Move) -> Iterator[tuple[str, list[bytes]]]:
        """Each node's keys, at the chosen rate. The cursor is saved once its keys have been dealt with."""
        clients = {name: self._nodes.client(url) for name, url in sorted(nodes.items())}
        seen, total, started = 0, sum(client.dbsize() for client in clients.values()), time.monotonic()
        for name, client in clients.items():
            bookmark = _bookmark(client, move)
            cursor = client.get(bookmark)
            while cursor not in (0, b"0"):
                cursor, keys = client.scan(cursor or 0, match=pattern(), count=SCAN_KEYS)
                yield name, [key for key in keys if site_of(key) is not None]
                client.set(bookmark, cursor, ex=CURSOR_TTL_S)
                seen += len(keys)
                self._progress(step, seen, max(seen, total))
                time.sleep(max(started + seen / self._keys_per_second - time.monotonic(), 0))

    def _advance(self, move: Move) -> None:
        def advance(control: Control) -> None:
            if control.move != move:  # another mover has, or it was cancelled
                return
            if move.phase is Phase.CLEAN:
                control.layout, control.move = move.target, None
            else:
                following = Phase.SWITCH if move.phase is Phase.COPY else Phase.CLEAN
                control.move = msgspec.structs.replace(move, phase=following)

        self._registry.edit(advance)


def cancel(control: Control) -> None:
    """Until the clean-up, the old owners have had every write: go back to them, and clean up after the copies."""
    if control.move is None:
        raise OperatorError("no ring change is under way")
    if control.move.phase is Phase.CLEAN:
        raise OperatorError("the keys have already moved; `tracio ring resume` finishes the change")
    phase = Phase.CLEAN if control.move.phase is Phase.COPY else Phase.SWITCH
    control.layout, control.move = control.move.target, Move(secrets.token_hex(4), control.layout, phase)


def _bookmark(client: Client, move: Move) -> str:
    """A SCAN cursor means nothing to a restarted server, so its key names the server's run, if that is known."""
    run = describe(client).get("run_id") or secrets.token_hex(8)
    return f"tracio:cursor:{move.id}:{move.phase}:{run}"


def _owners(layout: Layout) -> Callable[[bytes], str]:
    ring_of = cache(lambda site_id: Ring(layout.ring_of(site_id)))
    return lambda key: str(ring_of(site_of(key)).owner(key))
