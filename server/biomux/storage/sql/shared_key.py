"""Makes sure that all who share a database share its template key."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from biomux.errors import NotConfigured
from biomux.storage.encryption import Vault
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import sealing_key

_ADVICE = "Every replica needs the same file: set template_keys to a copy of it."


def shared_vault(database: Database, path: Path, *, create: bool) -> Vault:
    """Of replicas that start at once on an empty database, the first to record its key wins."""
    if _recorded(database) and not path.exists():
        raise NotConfigured(
            "TEMPLATE_KEY_MISSING", f"This database has a template key, and {path} holds no key. {_ADVICE}"
        )
    vault = Vault(path, create=create)
    if not _recorded(database):
        with suppress(sa.exc.IntegrityError), database.writing() as connection:
            connection.execute(sealing_key.insert(), {"one": 1, "key_id": vault.key_ids()[0].hex()})
    agree_on_key(database, vault)
    return vault


def agree_on_key(database: Database, vault: Vault) -> None:
    """The file must hold the key that sealed last. If another now comes first in it, that one is recorded."""
    recorded = _recorded(database)
    held = [key_id.hex() for key_id in vault.key_ids()]
    if recorded and recorded not in held:
        raise NotConfigured(
            "TEMPLATE_KEY_DIFFERS",
            f"This database's templates are sealed with the key {recorded}, which {vault.path} lacks. {_ADVICE}",
        )
    if recorded and recorded != held[0]:
        with database.writing() as connection:
            connection.execute(sealing_key.update().filter_by(key_id=recorded).values(key_id=held[0]))


def _recorded(database: Database) -> str | None:
    with database.reading() as connection:
        key_id: str | None = connection.scalar(sa.select(sealing_key.c.key_id))
        return key_id
