"""Commands from Python. They leave together with those of other requests, and one future brings their replies."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.string cimport memcpy

from .commands cimport Store, Waiter
from .keys cimport Key
from .replies cimport is_error

from asyncio import get_running_loop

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
cdef class Driver:
    """Runs a coroutine as a task would, but a round's last reply resumes it at once, with no future or turn between.

    The coroutine must not raise, nor need a current task. Its result is passed to `done`.
    """

    cdef object coroutine, done

    def __init__(self, coroutine, done):
        self.coroutine, self.done = coroutine, done

    cpdef step(self):
        global running
        running = self
        try:
            awaited = self.coroutine.send(None)
        except StopIteration as end:
            return self.done(end.value)
        finally:
            running = None
        if awaited is None:
            get_running_loop().call_soon(self.step)
        elif type(awaited) is not Round:
            awaited._asyncio_future_blocking = False
            awaited.add_done_callback(self._resume)
            suspended.add(self)

    def _resume(self, _):
        suspended.remove(self)
        self.step()


cdef Driver running = None
cdef set suspended = set()  # asyncio refers only weakly to a task and to a stream's reader, so they would be collected


@cython.final
cdef class Round(Waiter):
    """Each command returns the position of its reply. Any error fails the round, with a 503."""

    cdef readonly Store store
    cdef public object on_failure  # called once at the first error, for a round that nobody awaits
    cdef list replies
    cdef int awaited
    cdef object future
    cdef Driver driver
    cdef readonly list nodes  # the connections that have been asked

    def __cinit__(self, Store store not None):
        self.store = store
        self.replies, self.nodes = [], []

    def read(self, str name not None, bytes key not None, *arguments):
        return self._send(name, key, arguments, False)

    def write(self, str name not None, bytes key not None, *arguments):
        return self._send(name, key, arguments, True)

    def run(self, bytes script not None, bytes key not None, *arguments, bint is_mirrored=True):
        """While the ring changes, a script that is not mirrored runs on the node that reads use, alone."""
        cdef Key parsed = key_from(key)
        self.store.begin_script(script, &parsed, len(arguments))
        return self._put(arguments, is_mirrored, self._expect())

    def __await__(self):
        if running is not None:
            return self
        self.future = get_running_loop().create_future()
        if not self.awaited:
            self._finish()
        return self.future.__await__()

    def __iter__(self):
        return self

    def __next__(self):
        if self.awaited:
            self.driver = running
            return self
        raise self._failure() or StopIteration(self.replies)

    cdef int _send(self, str name, bytes key, tuple arguments, bint is_mirrored) except -1:
        cdef Key parsed = key_from(key)
        cdef Py_ssize_t size
        self.store.begin(PyUnicode_AsUTF8AndSize(name, &size), &parsed, len(arguments))
        return self._put(arguments, is_mirrored, self._expect())

    cdef int _expect(self) except -1:
        self.awaited += 1
        self.replies.append(None)
        return len(self.replies) - 1

    cdef int _put(self, tuple arguments, bint is_mirrored, int position) except -1:
        """Ends the command that has been begun, and returns the position."""
        for argument in arguments:
            if type(argument) is int and argument >= 0:
                self.store.integer(argument)
            else:
                text = <bytes>(argument if type(argument) is bytes else str(argument).encode())
                self.store.argument(<const char*>text, len(text))
        if (node := self.store.owner(&self.store.key)) not in self.nodes:
            self.nodes.append(node)
        if is_mirrored:
            self.store.write(self, position)
        else:
            self.store.read(self, position)
        return position

    cdef int on_reply(self, int tag, object reply) except -1:
        if self.on_failure is not None and is_error(reply):
            on_failure, self.on_failure = self.on_failure, None
            on_failure()
        self.replies[tag] = reply
        self.awaited -= 1
        if not self.awaited and self.driver is not None:
            driver, self.driver = self.driver, None
            driver.step()
        return 0 if self.awaited or self.future is None or self.future.done() else self._finish()

    cdef int _finish(self) except -1:
        if (failure := self._failure()) is None:
            self.future.set_result(self.replies)
        else:
            self.future.set_exception(failure)
        return 0

    cdef object _failure(self):
        for reply in self.replies:
            if is_error(reply):
                return unavailable("the profile store is unavailable")
        return None
