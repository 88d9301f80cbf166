"""Encrypts the secrets that R4 must send on, under keys that lie outside the store."""

import os
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from r4_common.errors import R4Error, describe
from r4_common.files import fresh
from r4_common.settings import Settings
from r4_knowledge.storage import key_path

MIN_KEY_LENGTH = 32
_PREFIX = "fernet:"


def is_encrypted(stored: str) -> bool:
    return stored.startswith(_PREFIX)


class Keyring:
    """The keys in R4_SECRET_KEY, then those in the key file. The first encrypts, and any decrypts."""

    def __init__(self, settings: Settings) -> None:
        self.path = key_path(settings)
        self._given = [key.strip() for key in settings.secret_key.split(",") if key.strip()]
        self._load()

    @property
    def advice(self) -> str:
        """For a secret that no key opens."""
        return self._file_problem or f"Put the key that it was stored with into R4_SECRET_KEY or {self.path}."

    @property
    def location(self) -> str:
        return "R4_SECRET_KEY" if self._given else str(self.path)

    @property
    def problem(self) -> str:
        """Why no secret can be stored; empty if one can."""
        if self._given and len(self._given[0]) < MIN_KEY_LENGTH:
            return (
                f"R4_SECRET_KEY is too short. Set it to {MIN_KEY_LENGTH} random characters or more, without a comma,"
                " such as those from `openssl rand -hex 32`."
            )
        return "" if self._given else self._file_problem

    def encrypt(self, secret: str) -> str:
        if self.problem:
            raise R4Error(self.problem)
        if not self.keys:
            self.add([secrets.token_hex(32)])
        return _PREFIX + self._ciphers[0].encrypt(secret.encode()).decode()

    def decrypt(self, stored: str) -> str | None:
        """None if no key opens it."""
        return _decrypt(stored, self._ciphers)

    def is_under_first_key(self, stored: str) -> bool:
        return _decrypt(stored, self._ciphers[:1]) is not None

    def add(self, keys: Iterable[str]) -> None:
        """Only ever appends to the file: no key is lost, and two servers that make one at once agree on the first."""
        if new := [key for key in keys if key not in self.keys]:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with open(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                # An editor may have left the last line open.
                file.write(("\n" if file.tell() else "") + "\n".join(new) + "\n")
                file.flush()
                os.fsync(file.fileno())
            self._load()

    def _load(self) -> None:
        filed, self._file_problem = [], ""
        try:
            with suppress(FileNotFoundError):
                filed = [line.strip() for line in fresh(self.path).read_text("utf-8-sig", "replace").splitlines()]
        except OSError as error:
            self._file_problem = str(describe(error))
        filed = list(filter(None, filed))
        if filed and len(filed[0]) < MIN_KEY_LENGTH:
            self._file_problem = f"{self.path} is damaged. Put your copy of it back, or delete it to get a new key."
        self.keys = [*self._given, *filed]
        self._ciphers = [_cipher(key) for key in self.keys]


def _cipher(key: str) -> Fernet:
    derived = HKDF(SHA256(), 32, salt=None, info=b"r4 stored secrets").derive(key.encode(errors="replace"))
    return Fernet(urlsafe_b64encode(derived))


def _decrypt(stored: str, ciphers: Iterable[Fernet]) -> str | None:
    for cipher in ciphers:
        with suppress(InvalidToken, ValueError):
            return cipher.decrypt(stored.removeprefix(_PREFIX)).decode()
    return None
