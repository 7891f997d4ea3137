"""Commands from Python. They leave together with those of other requests, and one future brings their replies."""

cimport cython
from libc.string cimport memcpy

from ..base.buffer cimport put_bytes
from .commands cimport Store, Waiter
from .keys cimport Key
from .replies cimport is_error

from asyncio import get_running_loop

from hiredis import pack_command

from ..base.errors import unavailable


cdef Key key_from(bytes text) except *:
    cdef Key key
    if len(text) > <Py_ssize_t>sizeof(key.text):
        raise ValueError("this is no key of a site")
    key.size = len(text)
    memcpy(key.text, <const char*>text, key.size)
    return key


def owner_of(Store store not None, bytes key not None):
    """Equal for the keys of one node."""
    cdef Key parsed = key_from(key)
    return store.owner(&parsed)


@cython.final
cdef class Round(Waiter):
    """Each command returns the position of its reply. Any error fails the round, with a 503."""

    cdef readonly Store store
    cdef list replies
    cdef int awaited
    cdef object future

    def __cinit__(self, Store store not None):
        self.store = store
        self.replies = []

    def read(self, name, bytes key not None, *arguments):
        return self._send(key, (name, key) + arguments, False)

    def write(self, name, bytes key not None, *arguments):
        return self._send(key, (name, key) + arguments, True)

    def run(self, bytes script, bytes key not None, *arguments, bint is_mirrored=True):
        """While the ring changes, a script that is not mirrored runs on the node that reads use, alone."""
        return self._send(key, (b"EVAL", script, b"1", key) + arguments, is_mirrored)

    def __await__(self):
        self.future = get_running_loop().create_future()
        if not self.awaited:
            self._finish()
        return self.future.__await__()

    cdef int _send(self, bytes key, tuple command, bint is_mirrored) except -1:
        cdef int position = len(self.replies)
        self.store.key = key_from(key)
        self.store.command.size = 0
        put_bytes(self.store.command, pack_command(command))
        self.replies.append(None)
        self.awaited += 1
        if is_mirrored:
            self.store.write(self, position)
        else:
            self.store.read(self, position)
        return position

    cdef int on_reply(self, int tag, object reply) except -1:
        self.replies[tag] = reply
        self.awaited -= 1
        return 0 if self.awaited or self.future is None or self.future.done() else self._finish()

    cdef int _finish(self) except -1:
        for reply in self.replies:
            if is_error(reply):
                self.future.set_exception(unavailable("the profile store is unavailable"))
                return 0
        self.future.set_result(self.replies)
        return 0
