"""Redis commands, apart from any connection. Every command touches one key, or keys of one group."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, strlen

from ..base.buffer cimport Buffer, put, put_bytes, put_decimal, put_int, reserve
from .keys cimport Key
from .replies cimport is_error

from hashlib import sha1
from importlib.resources import files

cdef Buffer digits = Buffer()
cdef dict digests = {}  # by script


cdef inline int put_length(Buffer out, char mark, Py_ssize_t length) except -1:
    put_int(out, mark, 1)
    put_decimal(out, length)
    return put(out, b"\r\n", 2)


cdef inline int put_argument(Buffer out, const void* data, Py_ssize_t size) except -1:
    put_length(out, c"$", size)
    cdef uint8_t* target = reserve(out, size + 2)
    memcpy(target, data, size)
    memcpy(target + size, b"\r\n", 2)
    return 0


cdef int begin_eval(Store store, const char* name, bytes script, const Key* key, int arguments) except -1:
    store.key, store.script_call = key[0], None
    store.command.size = 0
    put_length(store.command, c"*", 4 + arguments)
    store.word(name)
    store.argument(<const char*>script, len(script))
    store.word("1")
    return put_argument(store.command, key.text, key.size)


cdef int dispatch(Store store, Waiter waiter, int tag, bint is_write) except -1:
    if store.script_call is None:
        return store.send(waiter, tag, is_write)
    cdef ScriptCall call = store.script_call
    store.script_call = None
    call.arguments = store.command.data[call.start:store.command.size]
    call.waiter, call.is_write = waiter, is_write
    return store.send(call, tag, is_write)


cdef bytes digest_of(bytes script):
    digests[script] = sha1(script, usedforsecurity=False).hexdigest().encode()
    return digests[script]


cdef class Waiter:
    cdef int on_reply(self, int tag, object reply) except -1:
        """Called once per command, never from within the call that sent it. An error is an exception object."""
        raise NotImplementedError


cdef class Store:
    """Where a site's keys live. Build a command with `begin` and its arguments, then `read` or `write` it."""

    def __cinit__(self):
        self.command = Buffer()

    cdef int begin(self, const char* name, const Key* key, int arguments) except -1:
        self.key, self.script_call = key[0], None
        self.command.size = 0
        put_length(self.command, c"*", 2 + arguments)
        put_argument(self.command, name, strlen(name))
        return put_argument(self.command, key.text, key.size)

    cdef int begin_script(self, bytes script, const Key* key, int arguments) except -1:
        """It is named by its digest. But a mirror's reply is not seen, so while the ring changes it goes whole."""
        if self.is_moving:
            return begin_eval(self, "EVAL", script, key, arguments)
        begin_eval(self, "EVALSHA", digests.get(script) or digest_of(script), key, arguments)
        cdef ScriptCall call = ScriptCall.__new__(ScriptCall)
        call.store, call.script, call.key, call.count, call.start = self, script, key[0], arguments, self.command.size
        self.script_call = call
        return 0

    cdef int argument(self, const void* data, Py_ssize_t size) except -1:
        return put_argument(self.command, data, size)

    cdef int word(self, const char* text) except -1:
        return put_argument(self.command, text, strlen(text))

    cdef int integer(self, int64_t number) except -1:
        digits.size = 0
        put_decimal(digits, max(number, 0))
        return put_argument(self.command, digits.data, digits.size)

    cdef int read(self, Waiter waiter, int tag) except -1:
        return dispatch(self, waiter, tag, False)

    cdef int write(self, Waiter waiter, int tag) except -1:
        """`waiter` may be None."""
        return dispatch(self, waiter, tag, True)

    cdef int expire(self, const Key* key, int64_t seconds) except -1:
        self.begin("EXPIRE", key, 1)
        self.integer(seconds)
        return self.send(None, 0, True)

    cdef int send(self, Waiter waiter, int tag, bint is_write) except -1:
        raise NotImplementedError

    cdef object owner(self, const Key* key):
        """The connection on which the key is read."""
        raise NotImplementedError

    cdef int group_of(self, const Key* key) noexcept:
        """Equal for keys that one command may read together."""
        return 0

    cdef bint is_writable(self, const Key* key) except -1:
        """Whether the key's node has been accepting writes."""
        return False

    cdef bint has_room_for(self, const Key* key) except -1:
        """Whether the key's node has memory to spare."""
        return False

    cdef bint has_room(self) except -1:
        """Whether every node has memory to spare for new visitors."""
        return False


@cython.no_gc
cdef class ScriptCall(Waiter):
    """Sends the script whole if the node lacks it, or if its ACL forbids EVALSHA."""

    cdef int on_reply(self, int tag, object reply) except -1:
        if is_error(reply) and str(reply).startswith(("NOSCRIPT", "NOPERM")):
            begin_eval(self.store, "EVAL", self.script, &self.key, self.count)
            put_bytes(self.store.command, self.arguments)
            return self.store.send(self.waiter, tag, self.is_write)
        return 0 if self.waiter is None else self.waiter.on_reply(tag, reply)


def load_script(package, name):
    """A Lua file of the package, without its comments."""
    lines = (files(package) / name).read_bytes().splitlines()
    script = b"\n".join([line.strip() for line in lines if not line.lstrip().startswith(b"--")])
    digest_of(script)
    return script


def loaded_scripts():
    """For a new connection to load. A script that has to be sent again runs after the commands that followed it."""
    return list(digests)
