"""The control document at rest: encrypted under the hosts' secret, and this host's copy of it."""

import logging
import os
import secrets
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from tracio.base.cipher import NONCE_BYTES, Cipher
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.files import locked, version_of, write_atomically
from tracio.base.formats import Format
from tracio.base.temp_folders import RESTORED, clear_leftovers
from tracio.control.document import Control
from tracio.control.settings import Settings
from tracio.migrations import m0001_control

log = logging.getLogger(__name__)

HEADER_BYTES = 24  # the format in 4 digits and the revision in 20, in the clear so that Redis can compare them
MIN_SECRET_LENGTH = 16
_SIGNS_OF_USE = (
    "control.spare",
    "spool",
    "erased.sqlite",
    "redis/appendonlydir",
    "redis/appendonly.aof",
    "clickhouse/metadata",
)


class Unreadable(OperatorError):
    """A copy of the control document is missing, damaged, or sealed under another secret."""


class WrongSecret(Unreadable):
    pass


def holds_deployment(directory: Path) -> bool:
    return any((directory / name).exists() for name in ("control", RESTORED, *_SIGNS_OF_USE))


def header_of(control: Control) -> bytes:
    return b"%04d%020d" % (Format.CONTROL_DOCUMENT.version, control.revision)


def is_outdated(sealed: bytes) -> bool:
    """Whether an earlier release wrote this copy. Its header is enough to tell."""
    return sealed[:4].isdigit() and int(sealed[:4]) < Format.CONTROL_DOCUMENT.version


@lru_cache(maxsize=4)
def _cipher(secret: bytes) -> Cipher:
    """The key comes from scrypt, since an operator may have typed a weak secret."""
    return Cipher(Scrypt(b"tracio control document", 32, 2**13, 8, 1).derive(secret))


class Vault:
    """Creates a deployment only where there has been none. One that is `read_only` keeps its changes in memory."""

    def __init__(self, settings: Settings, *, read_only: bool = False) -> None:
        self.directory = settings.directory
        self.path = self.directory / "control"
        self.spare_path = self.directory / "control.spare"  # the same again, in case the first is damaged
        self.read_only = read_only
        self._own_secret = self.directory / "secret"
        self._cached: tuple[object, Control] | None = None
        self._unwritten: Control | None = None
        self._is_damaged = False
        self._compared: object = None  # the versions of both files, when they were last alike
        try:
            self._require_owner()
            if not read_only:
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                clear_leftovers(self.directory)
            given = self._given_secret(settings)
            self._secret, self._has_own_secret = given or self._make_secret(), not given
        except OSError as error:
            raise OperatorError(f"cannot use {error.filename}: {error.strerror}") from None

    def seal(self, control: Control) -> bytes:
        header = header_of(control)
        return header + _cipher(self._secret).seal(msgspec.json.encode(control), header)

    def open(self, sealed: bytes, place: str) -> Control:
        header, body = sealed[:HEADER_BYTES], sealed[HEADER_BYTES:]
        if not header.isdigit() or len(body) <= NONCE_BYTES:
            raise Unreadable(f"the control document in {place} is damaged; restore it from a backup or another host")
        try:
            Format.CONTROL_DOCUMENT.require(int(header[:4]), place)
        except OperatorError as error:
            raise OperatorError(
                f"{error}; if none has run here, it is damaged: move it away to have it rebuilt"
            ) from None
        # A host that made its own secret before it was given the shared one still reads what it wrote then.
        for secret in (self._secret, *([self._read_secret(self._own_secret)] if self._own_secret.exists() else [])):
            try:
                document = _cipher(secret).open(body, header)
            except InvalidTag:
                continue
            if is_outdated(sealed):
                document = m0001_control.convert(document, self._secret)
            return msgspec.json.decode(document, type=Control)
        raise WrongSecret(
            f"this host's secret does not open the control document in {place}; give every host the same one "
            "with --secret-file or TRACIO_SECRET (a lone host keeps its own in the file `secret` of its data directory)"
        )

    def current(self) -> Control:
        """This host's copy, read again only when it has changed. It is shared, so do not modify it.

        A process that has read it once keeps that copy while the file is damaged.
        """
        version = version_of(self.path)
        if version is None and self._cached is None and self._unwritten is None:
            with self.lock():
                if not holds_deployment(self.directory):
                    self.overwrite(Control.generate())
            version = version_of(self.path)
        if self._cached is None or self._cached[0] != version:
            try:
                self._cached, self._is_damaged = (version, self.read()), False
            except Unreadable:
                if self._cached is None:
                    raise
                self._cached, self._is_damaged = (version, self._cached[1]), True
        return self._cached[1]

    def read(self) -> Control:
        try:
            return self._unwritten or self.open(self.path.read_bytes(), str(self.directory))
        except FileNotFoundError:
            raise Unreadable(f"the control document {self.path} is missing") from None

    def repair(self) -> None:
        """For a running server: puts back from memory what has been deleted or damaged under it."""
        control = self.current()
        if self._has_own_secret and not (self._own_secret.exists() and self._read_secret(self._own_secret)):
            write_atomically(self._own_secret, self._secret + b"\n")
            log.error("the secret was missing, and has been written again", extra={"file": self._own_secret})
        if self._is_damaged:
            self.replace_damaged(control)
            log.error("the control document was missing or damaged, and has been written again")
        if (versions := (version_of(self.path), version_of(self.spare_path))) != self._compared:
            with self.lock():
                self.read()  # raises, rather than copy damage
                if not versions[1] or self.spare_path.read_bytes() != self.path.read_bytes():
                    write_atomically(self.spare_path, self.path.read_bytes())
            self._compared = versions

    def replace_damaged(self, control: Control) -> None:
        """Keeps the old file, which another secret may yet open."""
        with self.lock():
            try:
                self.read()
            except Unreadable:
                if not self.read_only and self.path.exists():
                    self.path.replace(self.path.with_suffix(".damaged"))
                self.overwrite(control)

    def keep(self, control: Control) -> None:
        """Makes `control` this host's copy, unless that is already as new."""
        with self.lock():
            if control.revision > self.read().revision:
                self.overwrite(control)

    def overwrite(self, control: Control) -> None:
        if self.read_only:
            self._unwritten, self._cached = control, None
            return
        sealed = self.seal(control)
        for path in (self.path, self.spare_path):
            Disk(self.directory).make_room(len(sealed))
            write_atomically(path, sealed)

    def reseal(self) -> None:
        """Encrypts this host's copy again if it was given a secret in place of its own."""
        if not self._has_own_secret and self._own_secret.exists():
            self.write_again()

    def write_again(self) -> None:
        with self.lock():
            self.overwrite(self.read())

    def lock(self) -> AbstractContextManager[None]:
        return nullcontext() if self.read_only else locked(self.directory / "control.lock")

    def _require_owner(self) -> None:
        """Whatever root wrote here, the server could no longer read."""
        for path in (self.path, self.directory / "spool"):
            if os.geteuid() == 0 and path.exists() and (owner := path.stat().st_uid):
                raise OperatorError(f"{self.directory} belongs to another user; run this under `sudo -u '#{owner}'`")

    def _given_secret(self, settings: Settings) -> bytes:
        if not settings.secret and not settings.secret_file:
            return b""
        secret = settings.secret.strip().encode() or self._read_secret(Path(settings.secret_file))
        if len(secret) < MIN_SECRET_LENGTH:
            raise OperatorError(f"the secret needs at least {MIN_SECRET_LENGTH} characters; try `openssl rand -hex 32`")
        return secret

    def _make_secret(self) -> bytes:
        with self.lock():
            if self._own_secret.exists() and (secret := self._read_secret(self._own_secret)):
                return secret
            if holds_deployment(self.directory):
                raise OperatorError(
                    f"the secret is missing: {self.directory} holds a deployment that only it opens; give it with "
                    "--secret-file or TRACIO_SECRET, or put back the file `secret` from a backup or another host"
                )
            secret = secrets.token_hex(32).encode()
            if not self.read_only:
                write_atomically(self._own_secret, secret + b"\n")
            return secret

    @staticmethod
    def _read_secret(path: Path) -> bytes:
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
