"""Encrypts templates with AES-256-GCM."""

import hashlib
import hmac
import secrets
from collections.abc import Collection, Iterable
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from biomux.errors import NotConfigured
from biomux.private_files import write_private

ID_BYTES, _NONCE_BYTES = 4, 12
DAMAGED = "the row is damaged"


class Unopenable(Exception):
    """Sealed bytes that can't be opened. The message says why."""


class Vault:
    """The key file has one key a line, in hex. The first seals; any of them opens.

    It is read again before sealing and on meeting an unknown key, so a rotation needs no restart.
    """

    def __init__(self, path: Path, *, create: bool) -> None:
        if create and not path.exists():
            write_private(path, secrets.token_hex(32) + "\n", replace=False)
        self.path = path
        self._ciphers: dict[bytes, AESGCM] = {}
        self._read()

    def key_ids(self) -> list[bytes]:
        """The sealing key's first. Whatever is sealed starts with its key's id."""
        return list(self._read())

    def seal(self, plain: bytes, context: str) -> bytes:
        """`context` binds the result to its place, so that it can't be moved to another subject."""
        key_id, nonce = self.key_ids()[0], secrets.token_bytes(_NONCE_BYTES)
        return key_id + nonce + self._ciphers[key_id].encrypt(nonce, plain, context.encode())

    def open(self, sealed: bytes, context: str) -> bytes:
        key_id, body = sealed[:ID_BYTES], ID_BYTES + _NONCE_BYTES
        if len(sealed) > body and key_id not in self._ciphers:
            self._read()
        try:
            if len(sealed) <= body:
                raise InvalidTag
            return self._ciphers[key_id].decrypt(sealed[ID_BYTES:body], sealed[body:], context.encode())
        except KeyError:
            raise Unopenable(f"{self.path.name} lacks the key {key_id.hex()}") from None
        except (InvalidTag, ValueError):
            raise Unopenable(DAMAGED) from None

    def derive(self, context: str) -> bytes:
        """A secret for another use. It comes from the oldest key, so it lasts until that one is retired."""
        return hmac.digest(list(self._read().values())[-1], context.encode(), "sha256")

    def lines(self) -> list[str]:
        return _lines(self._read().values())

    def add_key(self) -> None:
        """The new key seals from now on."""
        self._write([secrets.token_bytes(32), *self._read().values()])

    def drop_keys(self, key_ids: Collection[bytes]) -> None:
        self._write([key for key_id, key in self._read().items() if key_id not in key_ids])

    def _write(self, keys: list[bytes]) -> None:
        write_private(self.path.resolve(), "".join(_lines(keys)))

    def _read(self) -> dict[bytes, bytes]:
        try:
            lines = self.path.read_text(encoding="utf-8-sig").split()
            keys = {hashlib.sha256(key).digest()[:ID_BYTES]: key for key in map(bytes.fromhex, lines)}
            self._ciphers |= {key_id: AESGCM(keys[key_id]) for key_id in keys.keys() - set(self._ciphers)}
        except (OSError, ValueError):
            keys = {}
        if not keys:
            raise NotConfigured(
                "TEMPLATE_KEY_MISSING",
                f"The enrolled templates are encrypted, and {self.path} holds no key. Restore it.",
            )
        return keys


def _lines(keys: Iterable[bytes]) -> list[str]:
    return [f"{key.hex()}\n" for key in keys]
