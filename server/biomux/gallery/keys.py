"""The SQL record of API keys. Only their digests are stored."""

import hashlib
import secrets
import time

import sqlalchemy as sa

from biomux.errors import AlreadyExists, NotFound
from biomux.gallery.database import Database
from biomux.gallery.schema import api_keys


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str) -> str:
        key = f"bmx_{secrets.token_urlsafe(32)}"
        try:
            with self._database.writing() as connection:
                connection.execute(
                    api_keys.insert().values(name=name, digest=digest(key), create_time=time.time())
                )
        except sa.exc.IntegrityError:
            raise AlreadyExists("KEY_EXISTS", f"There is already a key named {name!r}.") from None
        return key

    def revoke(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(api_keys.delete().where(api_keys.c.name == name)).rowcount:
                raise NotFound("KEY_NOT_FOUND", f"There is no key named {name!r}.")

    def names(self) -> dict[str, str]:
        """By digest."""
        query = sa.select(api_keys.c.digest, api_keys.c.name).order_by(api_keys.c.name)
        with self._database.reading() as connection:
            return {row.digest: row.name for row in connection.execute(query)}


def digest(key: str) -> str:
    """A key has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()
