"""The two kinds of Store: a ring of independent nodes, and Redis Cluster."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t

from ..base.buffer cimport Span, span_of
from ..base.limits cimport MAX_REDIRECTS
from .commands cimport Store, Waiter
from .connection cimport RedisConnection
from .keys cimport Key
from .replies cimport is_error
from .ring cimport Ring

cdef enum:
    CLUSTER_SLOTS = 16384

cdef bytes ASKING = b"*1\r\n$6\r\nASKING\r\n"


cdef bint all_have_room(connections) except -1:
    cdef bint room = True
    for connection in connections:
        room &= (<RedisConnection>connection).admit_visitor()
    return room


@cython.final
cdef class Nodes:
    cdef Ring ring
    cdef list connections

    def __init__(self, dict connections):
        self.ring = Ring(connections)
        self.connections = [<RedisConnection?>connections[name] for name in self.ring.names]

    cdef inline int place_of(self, const Key* key) noexcept:
        return self.ring.find(key.text, key.size) if len(self.connections) > 1 else 0

    cdef inline RedisConnection owner(self, const Key* key):
        return <RedisConnection>self.connections[self.place_of(key)]


@cython.final
cdef class RingStore(Store):
    """While the ring changes, a key whose owner differs in `mirror` is written to both."""

    cdef Nodes nodes
    cdef Nodes mirror

    def assign(self, dict connections, dict mirror=None):
        """Both map a node's name to its connection. Requests in flight follow from their next command."""
        self.nodes = Nodes(connections)
        self.mirror = Nodes(mirror) if mirror else None
        self.is_moving = self.mirror is not None

    cdef int send(self, Waiter waiter, int tag, bint is_write) except -1:
        cdef RedisConnection owner = self.nodes.owner(&self.key)
        if is_write and self.is_moving and self.mirror.owner(&self.key) is not owner:
            self.mirror.owner(&self.key).send(Span(self.command.data, self.command.size), None, 0)
        return owner.send(Span(self.command.data, self.command.size), waiter, tag)

    cdef object owner(self, const Key* key):
        return self.nodes.owner(key)

    cdef int group_of(self, const Key* key) noexcept:
        return self.nodes.place_of(key)

    cdef bint is_writable(self, const Key* key) except -1:
        return self.nodes.owner(key).is_writable

    cdef bint has_room_for(self, const Key* key) except -1:
        return self.nodes.owner(key).has_room

    cdef bint has_room(self) except -1:
        return all_have_room(self.nodes.connections)


cdef int slot_of(const Key* key) noexcept:
    """CRC-16/XMODEM. Our keys have no braces, so Redis hashes them whole."""
    cdef uint16_t crc = 0
    cdef uint8_t byte
    cdef int i
    for i in range(key.size):
        byte = crc >> 8 ^ key.text[i]
        byte ^= byte >> 4
        crc = crc << 8 ^ byte << 12 ^ byte << 5 ^ byte
    return crc % CLUSTER_SLOTS


@cython.final
cdef class ClusterStore(Store):
    cdef list owners
    cdef set primaries
    cdef object connect

    def __init__(self, RedisConnection seed not None, connect):
        """`connect(address, then)` calls `then` with the connection to HOST:PORT once it is up or has failed."""
        self.owners = [seed] * CLUSTER_SLOTS
        self.primaries = set()
        self.connect = connect

    def assign(self, ranges):
        """`ranges` holds (first slot, last slot, connection)."""
        for first, last, connection in ranges:
            self.owners[first:last + 1] = [<RedisConnection?>connection] * (last + 1 - first)
        self.primaries = {connection for _, _, connection in ranges}

    cdef int send(self, Waiter waiter, int tag, bint is_write) except -1:
        cdef Routed routed = Routed.__new__(Routed)
        routed.store = self
        routed.waiter = waiter
        routed.tag = tag
        routed.slot = slot_of(&self.key)
        routed.command = self.command.data[:self.command.size]
        return (<RedisConnection>self.owners[routed.slot]).send(span_of(routed.command), routed, 0)

    cdef object owner(self, const Key* key):
        return self.owners[slot_of(key)]

    cdef int group_of(self, const Key* key) noexcept:
        return slot_of(key)

    cdef bint is_writable(self, const Key* key) except -1:
        return (<RedisConnection>self.owners[slot_of(key)]).is_writable

    cdef bint has_room_for(self, const Key* key) except -1:
        return (<RedisConnection>self.owners[slot_of(key)]).has_room

    cdef bint has_room(self) except -1:
        return all_have_room(self.primaries)


@cython.final
cdef class Routed(Waiter):
    """A command to the cluster, kept until it is answered, in case it is redirected."""

    cdef ClusterStore store
    cdef Waiter waiter
    cdef int tag
    cdef int slot
    cdef bytes command
    cdef int redirects
    cdef bint asking

    cdef int on_reply(self, int tag, object reply) except -1:
        if is_error(reply) and self.redirects < MAX_REDIRECTS and str(reply).startswith(("MOVED ", "ASK ")):
            kind, _, address = str(reply).split()
            self.redirects += 1
            self.asking = kind == "ASK"
            self.store.connect(address, self.resend)
            return 0
        return 0 if self.waiter is None else self.waiter.on_reply(self.tag, reply)

    def resend(self, RedisConnection connection not None):
        if self.asking:
            connection.send(span_of(ASKING), None, 0)
        else:
            self.store.owners[self.slot] = connection
        connection.send(span_of(self.command), self, 0)
