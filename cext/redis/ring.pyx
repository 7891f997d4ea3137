"""The consistent-hash ring. Points come from nodes' names, so a node can change its address and keep its keys."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free, malloc

from ..base.digest cimport hash_bytes
from ..base.limits cimport VIRTUAL_NODES

from hashlib import blake2b


@cython.final
cdef class Ring:
    def __cinit__(self, names):
        self.names = tuple(sorted(names))
        if not self.names:
            raise ValueError("a ring needs at least one node")
        points = sorted([
            (int.from_bytes(blake2b(f"{name}#{replica}".encode(), digest_size=8).digest(), "little"), node)
            for node, name in enumerate(self.names)
            for replica in range(VIRTUAL_NODES)
        ])
        self.points = <Point*>malloc(len(points) * sizeof(Point))
        if self.points == NULL:
            raise MemoryError
        for position, node in points:
            self.points[self.size] = Point(position, node)
            self.size += 1

    def __dealloc__(self):
        free(self.points)

    cdef int find(self, const uint8_t* key, Py_ssize_t key_size) noexcept:
        """The index in `names` of the node with the first point at or after the key's hash."""
        cdef uint64_t position = hash_bytes(0, key, key_size)
        cdef int middle, low = 0, high = self.size
        while low < high:
            middle = (low + high) // 2
            if self.points[middle].position < position:
                low = middle + 1
            else:
                high = middle
        return self.points[low if low < self.size else 0].node

    def owner(self, bytes key):
        return self.names[self.find(key, len(key))]

    def shares(self):
        """The fraction of all keys that each node owns."""
        cdef int i
        cdef uint64_t arc
        shares = dict.fromkeys(self.names, 0.0)
        for i in range(self.size):
            arc = self.points[i].position - self.points[(i or self.size) - 1].position
            shares[self.names[self.points[i].node]] += arc / 2.0**64
        return shares
