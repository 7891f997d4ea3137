"""Asks the other hosts for the events that they have not written yet, and answers them.

Questions and answers are published on one Redis node, which stores neither and says how many hosts heard. They are
encrypted under a key of the site's. A host that does not listen is not waited for.
"""

import logging
import queue
import secrets
import time
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag

from tracio.base.cipher import Cipher
from tracio.base.errors import OperatorError
from tracio.base.logs import ThrottledLog
from tracio.base.periodic import Periodic
from tracio.control.document import PRIVATE_URL, Site
from tracio.control.nodes import FAILURES, Client, Nodes
from tracio.control.registry import Registry
from tracio.events.query.wanted import Found, UnwrittenQuery

log = logging.getLogger(__name__)

ANSWER_WAIT_S = 0.3
LISTEN_S = 0.5  # between looks at the ring
RETRY_S = 2.0  # after a failure, reads wait for ClickHouse for this long
REMIND_S = 600


class _Message(msgspec.Struct):
    asker: str
    question: str  # names it, and is what `sealed` is bound to
    site_id: int
    is_answer: bool
    sealed: bytes  # empty from a host that cannot tell


class OtherHosts:
    """Any thread may ask. A thread of its own listens."""

    def __init__(self, registry: Registry, find_here: Callable[[int, UnwrittenQuery], Found | None]) -> None:
        self._vault = registry.vault
        self._nodes = Nodes(registry.settings.directory, ANSWER_WAIT_S)
        self._find_here = find_here
        self._name = secrets.token_hex(8)
        self._channel = f"tracio:reads:{self._vault.current().deployment}"  # all of a server's databases share channels
        self._node: Client | None = None  # while this host listens there
        self._open: dict[str, queue.SimpleQueue[bytes | None]] = {}  # by question; None is this host's own echo
        self._throttled_log = ThrottledLog(log, REMIND_S)
        self._listener = Periodic("hosts", self._round)
        self._listener.start()

    def ask(self, site: Site, wanted: UnwrittenQuery) -> list[Found] | None:
        """None unless every host that listens has answered."""
        if self._place() is None:
            return []
        if (node := self._node) is None:
            return None
        question = secrets.token_hex(8)
        answers = self._open[question] = queue.SimpleQueue()
        message = _Message(self._name, question, site.id, False, _seal(site, question, wanted))
        deadline = time.monotonic() + ANSWER_WAIT_S
        try:
            listeners = node.publish(self._channel, msgspec.msgpack.encode(message))
            heard = [answers.get(timeout=max(deadline - time.monotonic(), 0)) for _ in range(max(listeners, 1))]
        except (*FAILURES, queue.Empty) as error:
            self._node = None
            self._report(str(error) or "a host did not answer in time")
            return None
        finally:
            del self._open[question]
        found = [_unseal(site, question, sealed, Found) for sealed in heard if sealed is not None]
        return None if None in found else found

    def close(self) -> None:
        self._listener.stop(0)

    def _place(self) -> tuple[str, bool] | None:
        """The first node by name, and whether it leads into a cluster. None where no other host can reach it."""
        layout = self._vault.current().layout
        url = layout.shared[min(layout.shared)] if layout.shared else PRIVATE_URL
        return None if url == PRIVATE_URL else (url, layout.is_cluster)

    def _round(self) -> float:
        try:
            if not (place := self._place()):
                return LISTEN_S
            self._listen(place)
        except (*FAILURES, OperatorError) as error:
            self._report(str(error))
            return RETRY_S
        return 0.0

    def _listen(self, place: tuple[str, bool]) -> None:
        """Until the ring changes, or a while after a question failed, since this connection may be the cause."""
        node = self._nodes.client(*place)
        if place[1]:  # a member counts only its own listeners, so all use the same one
            node.nodes_manager.initialize()
            node = node.get_redis_connection(node.get_node_from_key(self._channel))
        failed_at = None
        try:
            with node.pubsub() as subscription:
                subscription.subscribe(self._channel, f"{self._channel}:{self._name}")
                subscription.get_message(timeout=LISTEN_S)  # raises a refusal
                self._node = node
                while not self._listener.stopping.is_set() and self._place() == place:
                    if (heard := subscription.get_message(timeout=LISTEN_S)) and heard["type"] == "message":
                        self._hear(node, heard["data"])
                    if self._node is None and time.monotonic() - (failed_at := failed_at or time.monotonic()) > RETRY_S:
                        return
        finally:
            self._node = None

    def _hear(self, node: Client, data: bytes) -> None:
        try:
            message = msgspec.msgpack.decode(data, type=_Message)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            self._report("a message on the channel is not one of tracio's")
            return
        if message.asker == self._name:
            if answers := self._open.get(message.question):
                answers.put(message.sealed if message.is_answer else None)
        elif not message.is_answer:
            answer = msgspec.structs.replace(message, is_answer=True, sealed=self._answer(message))
            node.publish(f"{self._channel}:{message.asker}", msgspec.msgpack.encode(answer))

    def _answer(self, message: _Message) -> bytes:
        for site in self._vault.current().sites:
            if site.id == message.site_id and (
                wanted := _unseal(site, message.question, message.sealed, UnwrittenQuery)
            ):
                found = self._find_here(site.id, wanted)
                return b"" if found is None else _seal(site, message.question, found)
        return b""

    def _report(self, reason: str) -> None:
        message = "cannot ask the other hosts for their newest events, so a read of one waits for ClickHouse"
        self._throttled_log.warning(message, extra={"reason": reason, "channels": f"{self._channel}*"})


def _cipher(site: Site, kind: type) -> Cipher:
    purpose = b"questions between hosts" if kind is UnwrittenQuery else b"answers between hosts"
    return Cipher(blake2b(purpose, key=site.hash_key, digest_size=32).digest())


def _seal(site: Site, question: str, content: UnwrittenQuery | Found) -> bytes:
    return _cipher(site, type(content)).seal(msgspec.msgpack.encode(content), question.encode())


def _unseal(site: Site, question: str, sealed: bytes, kind: type) -> Any:
    """None unless a host of this deployment sealed it."""
    try:
        content = _cipher(site, kind).open(sealed, question.encode())
        return msgspec.msgpack.decode(content, type=kind)
    except (InvalidTag, ValueError, msgspec.DecodeError):
        return None
