"""Redis commands, apart from any connection. Every command touches one key."""

from libc.stdint cimport int64_t
from libc.string cimport strlen

from ..base.buffer cimport Buffer, put, put_decimal, put_int
from .keys cimport Key

from importlib.resources import files

cdef Buffer digits = Buffer()


cdef inline int put_length(Buffer out, char mark, Py_ssize_t length) except -1:
    put_int(out, mark, 1)
    put_decimal(out, length)
    return put(out, b"\r\n", 2)


cdef inline int put_argument(Buffer out, const void* data, Py_ssize_t size) except -1:
    put_length(out, c"$", size)
    put(out, data, size)
    return put(out, b"\r\n", 2)


cdef int begin_eval(Store store, const char* name, bytes script, const Key* key, int arguments) except -1:
    store.key = key[0]
    store.command.size = 0
    put_length(store.command, c"*", 4 + arguments)
    store.word(name)
    store.argument(<const char*>script, len(script))
    store.word("1")
    return put_argument(store.command, key.text, key.size)


cdef class Waiter:
    cdef int on_reply(self, int tag, object reply) except -1:
        """Called once per command, never from within the call that sent it. An error is an exception object."""
        raise NotImplementedError


cdef class Store:
    """Where a site's keys live. Build a command with `begin` and its arguments, then `read` or `write` it."""

    def __cinit__(self):
        self.command = Buffer()

    cdef int begin(self, const char* name, const Key* key, int arguments) except -1:
        self.key = key[0]
        self.command.size = 0
        put_length(self.command, c"*", 2 + arguments)
        put_argument(self.command, name, strlen(name))
        return put_argument(self.command, key.text, key.size)

    cdef int begin_script(self, bytes script, const Key* key, int arguments) except -1:
        """The whole text goes each time, so a restarted node needs no preparing. No token visit waits for one."""
        return begin_eval(self, "EVAL", script, key, arguments)

    cdef int begin_known_script(self, bytes digest, const Key* key, int arguments) except -1:
        """The reply is the error NOSCRIPT if the node has yet to run its text."""
        return begin_eval(self, "EVALSHA", digest, key, arguments)

    cdef int argument(self, const void* data, Py_ssize_t size) except -1:
        return put_argument(self.command, data, size)

    cdef int word(self, const char* text) except -1:
        return put_argument(self.command, text, strlen(text))

    cdef int integer(self, int64_t number) except -1:
        digits.size = 0
        put_decimal(digits, max(number, 0))
        return put_argument(self.command, digits.data, digits.size)

    cdef int read(self, Waiter waiter, int tag) except -1:
        raise NotImplementedError

    cdef int write(self, Waiter waiter, int tag) except -1:
        """`waiter` may be None."""
        raise NotImplementedError

    cdef object owner(self, const Key* key):
        """The connection on which the key is read."""
        raise NotImplementedError

    cdef bint is_writable(self, const Key* key) except -1:
        """Whether the key's node has been accepting writes."""
        return False

    cdef bint has_room(self) except -1:
        """Whether every node has memory to spare for new visitors."""
        return False


def load_script(package, name):
    """A Lua file of the package, without its comments."""
    lines = (files(package) / name).read_bytes().splitlines()
    return b"\n".join([line.strip() for line in lines if not line.lstrip().startswith(b"--")])
