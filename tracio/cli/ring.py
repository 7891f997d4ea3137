"""`tracio ring`."""

import argparse
import json
import sys
import time
from collections.abc import Callable

from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, add_command, add_group, registry_of
from tracio.control.document import Control, Layout
from tracio.control.urls import parse_nodes
from tracio.stores.redis.ring_changes import NO_RING, drop_node, with_node, without_node

DEFAULT_RATE = 10_000
REPORT_EVERY_S = 2.0


def register(commands: Commands) -> None:
    actions = add_group(commands, "ring", "Show and change the ring of Redis nodes.")
    add_command(actions, "status", status).add_argument("--json", action="store_true", help="print JSON")
    adding, removing = add_command(actions, "add", add), add_command(actions, "remove", remove)
    adding.add_argument("node", metavar="NAME=URL")
    adding.add_argument("--site", metavar="NAME", help="add it to this site's own ring, not the shared one")
    removing.add_argument("name")
    removing.add_argument("--lost", action="store_true", help="the node is gone for good: give up its profiles")
    for parser in (adding, removing, add_command(actions, "resume", resume), add_command(actions, "cancel", cancel)):
        parser.add_argument(
            "--rate", type=_positive, default=DEFAULT_RATE, metavar="N", help="keys a second (default: %(default)s)"
        )


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def status(arguments: argparse.Namespace) -> None:
    """Show each node's share, keys, memory and health."""
    from tracio.stores.redis.status import ring_status

    registry = registry_of(arguments, read_only=True)
    nodes, move = ring_status(registry), registry.vault.current().move
    if not nodes:
        raise OperatorError(NO_RING)
    if arguments.json:
        print(json.dumps({"nodes": [node._asdict() for node in nodes], "change": move and move.phase}))
        return
    rows = [("node", "ring", "share", "keys", "memory", "health", "url")]
    for node in nodes:
        keys = "-" if node.keys is None else f"{node.keys:,}"
        memory = "-" if node.memory_bytes is None else f"{node.memory_bytes / 1e6:,.1f} MB"
        ring = "shared" if node.site is None else f"of {node.site or 'a removed site'}"
        rows.append((node.name, ring, f"{node.share:.1%}", keys, memory, node.health, node.url))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for node in nodes:
        if node.detail:
            print(f"{node.name}: {node.detail}")
    if move:
        print(f"A change is in its {move.phase} phase. If its command has ended, run `tracio ring resume`.")


def add(arguments: argparse.Namespace) -> None:
    """Add a node and move its share of the keys to it. If interrupted, run it again."""
    ((name, url),) = parse_nodes([arguments.node]).items()
    _move(arguments, lambda control: with_node(control, name, url, arguments.site))


def remove(arguments: argparse.Namespace) -> None:
    """Move a node's keys to the others and remove it. If interrupted, run it again."""
    if not arguments.lost:
        _move(arguments, lambda control: without_node(control, arguments.name))
        return

    def give_up(control: Control) -> None:
        if arguments.name not in control.nodes:
            raise OperatorError(f"no node is named {arguments.name}")
        control.layout = drop_node(control.layout, arguments.name)
        if control.move:
            control.move.target = drop_node(control.move.target, arguments.name)
        if not control.layout.shared or (control.move and not control.move.target.shared):
            raise OperatorError(f"it is the ring's last node; restart with --redis {arguments.name}=NEW_URL instead")

    registry_of(arguments).edit(give_up, without=[arguments.name])
    print(f"Removed {arguments.name}. Its visitors come back with their tokens.")


def resume(arguments: argparse.Namespace) -> None:
    """Finish a change that was interrupted."""
    _move(arguments, None)


def cancel(arguments: argparse.Namespace) -> None:
    """Undo a change that is not finished."""
    from tracio.stores.redis.mover import cancel

    registry_of(arguments).edit(cancel)
    _move(arguments, None)


def _move(arguments: argparse.Namespace, change: Callable[[Control], Layout] | None) -> None:
    from tracio.stores.redis.mover import Mover

    registry, progress = registry_of(arguments), _Progress()
    mover = Mover(registry, arguments.rate, progress.show)
    if change is not None:
        mover.begin(change)
    try:
        mover.finish()
    finally:
        progress.bar.close()
    print(f"Copied {mover.copied:,} keys. The nodes are now {', '.join(sorted(registry.latest().nodes))}.")


class _Progress:
    """A bar on a terminal, and otherwise a line now and then."""

    def __init__(self) -> None:
        from tqdm import tqdm

        self.bar = tqdm(disable=None, leave=False, unit="")
        self._step, self._reported = "", 0.0

    def show(self, step: str, done: int, total: int) -> None:
        if not self.bar.disable:
            if step != self._step:
                self.bar.reset(total)
                self.bar.set_description(step)
            self.bar.update(done - self.bar.n)
        elif step != self._step or time.monotonic() > self._reported + REPORT_EVERY_S:
            print(f"{step}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            self._reported = time.monotonic()
        self._step = step
