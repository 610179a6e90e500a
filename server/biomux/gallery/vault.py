"""Encrypts templates with AES-256-GCM."""

import hashlib
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from biomux.errors import NotConfigured
from biomux.private_files import write_private

_ID_BYTES, _NONCE_BYTES = 4, 12


class Vault:
    """The key file has one key a line, in hex. The first seals; any of them opens."""

    def __init__(self, path: Path, *, create: bool) -> None:
        if create and not path.exists():
            write_private(path, secrets.token_hex(32) + "\n", replace=False)
        try:
            keys = [bytes.fromhex(line) for line in path.read_text(encoding="utf-8-sig").split()]
            self._ciphers = {hashlib.sha256(key).digest()[:_ID_BYTES]: AESGCM(key) for key in keys}
            self._sealing_id = next(iter(self._ciphers))
        except (OSError, ValueError, StopIteration) as error:
            raise NotConfigured(
                "TEMPLATE_KEY_MISSING",
                f"The enrolled templates are encrypted, and {path} holds no key. Restore it.",
            ) from error
        self._path = path

    def seal(self, plain: bytes, context: str) -> bytes:
        """`context` binds the result to its place, so that it can't be moved to another subject."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return (
            self._sealing_id + nonce + self._ciphers[self._sealing_id].encrypt(nonce, plain, context.encode())
        )

    def open(self, sealed: bytes, context: str) -> bytes:
        body = _ID_BYTES + _NONCE_BYTES
        try:
            return self._ciphers[sealed[:_ID_BYTES]].decrypt(
                sealed[_ID_BYTES:body], sealed[body:], context.encode()
            )
        except (KeyError, InvalidTag, ValueError):
            raise NotConfigured(
                "TEMPLATE_UNREADABLE", f"A template is damaged, or its key is not in {self._path.name}."
            ) from None
