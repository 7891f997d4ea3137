from libc.stdint cimport int64_t

from ..base.buffer cimport Buffer
from .keys cimport Key


cdef class Waiter:
    cdef int on_reply(self, int tag, object reply) except -1


cdef class Store:
    cdef Buffer command
    cdef Key key
    cdef ScriptCall script_call  # None unless the command names a script by its digest
    cdef readonly bint is_moving  # some writes also go to a second node, which may not hold the key yet

    cdef int begin(self, const char* name, const Key* key, int arguments) except -1
    cdef int begin_script(self, bytes script, const Key* key, int arguments) except -1
    cdef int argument(self, const void* data, Py_ssize_t size) except -1
    cdef int word(self, const char* text) except -1
    cdef int integer(self, int64_t number) except -1
    cdef int read(self, Waiter waiter, int tag) except -1
    cdef int write(self, Waiter waiter, int tag) except -1
    cdef int expire(self, const Key* key, int64_t seconds) except -1

    cdef int send(self, Waiter waiter, int tag, bint is_write) except -1
    cdef object owner(self, const Key* key)
    cdef int group_of(self, const Key* key) noexcept
    cdef bint is_writable(self, const Key* key) except -1
    cdef bint has_room_for(self, const Key* key) except -1
    cdef bint has_room(self) except -1


cdef class ScriptCall(Waiter):
    cdef Store store
    cdef bytes script
    cdef Key key
    cdef int count  # of the arguments
    cdef Py_ssize_t start  # of the arguments in the command
    cdef bytes arguments
    cdef bint is_write
    cdef Waiter waiter
