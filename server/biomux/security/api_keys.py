"""The SQL record of API keys. Only their digests are stored."""

import hashlib
import json
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from biomux.errors import AlreadyExists, InvalidRequest, NotFound
from biomux.private_files import write_private
from biomux.security.roles import Role
from biomux.storage.sql.audit_events import Event, record
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import api_keys

MAX_NAME = 64

_IN_FORCE = sa.select(api_keys).where(api_keys.c.name.is_not(None)).order_by(api_keys.c.name)


class Principal(NamedTuple):
    """Who has a key, and what it allows."""

    name: str
    role: Role
    galleries: tuple[str, ...] = ()
    """Empty for all."""

    def covers(self, other: "Principal") -> bool:
        """Whether it may use every gallery that the other may."""
        return not self.galleries or bool(other.galleries and set(other.galleries) <= set(self.galleries))


class ApiKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, principal: Principal, actor: str) -> str:
        key_name(principal.name)
        key = _new_key()
        self._add(key, principal, actor)
        return key

    def keep_local(self, path: Path) -> None:
        """Makes the key in this file an admin's, and the file if there is none. A revoked one stays revoked."""
        if not path.exists():
            write_private(path, _new_key() + "\n", replace=False)
        key = path.read_text(encoding="utf-8-sig").strip()
        with suppress(AlreadyExists):
            self._add(key, Principal(f"local-{digest(key)[:8]}", Role.ADMIN), "server")

    def revoke(self, name: str, actor: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(api_keys.update().filter_by(name=name).values(name=None)).rowcount:
                raise NotFound("KEY_NOT_FOUND", f"There is no key named {name!r}.")
            record(connection, [Event(actor, f"RevokeKey {name}")])

    def principals(self) -> dict[str, Principal]:
        """By the digest of each key that is in force."""
        with self._database.reading() as connection:
            return {row.digest: each for row in connection.execute(_IN_FORCE) if (each := _principal(row))}

    def unreadable(self) -> list[str]:
        """The names of the keys whose rows are damaged. They open nothing."""
        with self._database.reading() as connection:
            return [row.name for row in connection.execute(_IN_FORCE) if not _principal(row)]

    def _add(self, key: str, principal: Principal, actor: str) -> None:
        row = {
            "name": principal.name,
            "role": principal.role.name,
            "galleries": json.dumps(principal.galleries),
        }
        try:
            with self._database.writing() as connection:
                connection.execute(
                    api_keys.insert(), row | {"digest": digest(key), "create_time": time.time()}
                )
                record(connection, [Event(actor, f"CreateKey {principal.name} as {principal.role}")])
        except sa.exc.IntegrityError:
            raise AlreadyExists("KEY_EXISTS", f"There is already a key named {principal.name!r}.") from None


def key_name(text: str) -> str:
    if not (0 < len(text) <= MAX_NAME and text.isprintable()):
        raise InvalidRequest("BAD_ARGUMENT", f"A key's name is 1 to {MAX_NAME} characters of text.")
    return text


def _principal(row: Any) -> Principal | None:
    try:
        role, galleries = Role[row.role], json.loads(row.galleries)
    except (KeyError, ValueError, TypeError):
        return None
    return Principal(row.name, role, tuple(galleries)) if isinstance(galleries, list) else None


def digest(key: str) -> str:
    """A key has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def _new_key() -> str:
    return f"bmx_{secrets.token_urlsafe(32)}"
