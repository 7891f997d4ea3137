"""The control document at rest: encrypted under the hosts' secret, and this host's copy of it."""

import os
import secrets
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from tracio.config.control import Control
from tracio.config.settings import Settings
from tracio.errors import OperatorError
from tracio.files import locked, version_of, write_atomically
from tracio.schema.formats import Format

HEADER_BYTES = 24  # the format in 4 digits and the revision in 20, in the clear so that Redis can compare them
MIN_SECRET_LENGTH = 16


class WrongSecret(OperatorError):
    pass


@lru_cache(maxsize=4)
def _cipher(secret: bytes) -> AESGCM:
    """Stretched, since an operator may have typed the secret."""
    return AESGCM(Scrypt(b"tracio control document", 32, 2**13, 8, 1).derive(secret))


class Vault:
    def __init__(self, settings: Settings) -> None:
        self.directory = settings.directory
        self.path = self.directory / "control"
        self._own_secret = self.directory / "secret"
        self._cached: tuple[object, Control] | None = None
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._require_owner()
            self._secret = self._given_secret(settings) or self._make_secret()
        except OSError as error:
            raise OperatorError(f"cannot use {error.filename}: {error.strerror}") from None

    def seal(self, control: Control) -> bytes:
        header, nonce = b"%04d%020d" % (Format.CONTROL_DOCUMENT.version, control.revision), os.urandom(12)
        return header + nonce + _cipher(self._secret).encrypt(nonce, msgspec.json.encode(control), header)

    def open(self, sealed: bytes, place: str) -> Control:
        header, nonce, body = sealed[:HEADER_BYTES], sealed[HEADER_BYTES:][:12], sealed[HEADER_BYTES + 12 :]
        if not header.isdigit() or not body:
            raise OperatorError(f"the control document in {place} is damaged; restore it from a backup or another host")
        Format.CONTROL_DOCUMENT.require(int(header[:4]), place)
        # A host that made its own secret before it was given the shared one still reads what it wrote then.
        for secret in (self._secret, *([self._read_secret(self._own_secret)] if self._own_secret.exists() else [])):
            try:
                return msgspec.json.decode(_cipher(secret).decrypt(nonce, body, header), type=Control)
            except InvalidTag:
                continue
        raise WrongSecret(
            f"this host's secret does not open the control document in {place}; give every host the same one "
            "with --secret-file or TRACIO_SECRET (a lone host keeps its own in the file `secret` of its data directory)"
        )

    def current(self) -> Control:
        """This host's copy, read again only when it has changed. It is shared, so do not modify it."""
        version = version_of(self.path)
        if version is None:
            with self.lock():
                if not self.path.exists():
                    self.overwrite(Control.generate())
            return self.current()
        if self._cached is None or self._cached[0] != version:
            self._cached = version, self.read()
        return self._cached[1]

    def read(self) -> Control:
        return self.open(self.path.read_bytes(), str(self.directory))

    def keep(self, control: Control) -> None:
        """Makes `control` this host's copy, unless that is already as new."""
        with self.lock():
            if control.revision > self.read().revision:
                self.overwrite(control)

    def overwrite(self, control: Control) -> None:
        write_atomically(self.path, self.seal(control))

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.directory / "control.lock")

    def _require_owner(self) -> None:
        """Whatever root wrote here, the server could no longer read."""
        if os.geteuid() == 0 and self.path.exists() and (owner := self.path.stat().st_uid):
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
            if not self._own_secret.exists():
                write_atomically(self._own_secret, secrets.token_hex(32).encode() + b"\n")
        return self._read_secret(self._own_secret)

    @staticmethod
    def _read_secret(path: Path) -> bytes:
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
