from ..crypto.token cimport Token
from ..events.result cimport Result
from ..signals.hashing cimport Hashes
from .profile cimport Profile

cdef void report_changes(const Hashes* visit, const Profile* profile, Result result) noexcept
cdef bint is_other_machine(const Hashes* visit, const Token* token, const Profile* profile, Result result) noexcept
