"""Makes sure that all who share a database share its template key."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from biomux.errors import NotConfigured
from biomux.storage.encryption import ID_BYTES, Vault
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import sealing_key, subjects

KEY_ID = sa.func.substr(
    sa.cast(subjects.c.templates, sa.LargeBinary), 1, ID_BYTES, type_=sa.LargeBinary
).label("key_id")

_RECORDED = sa.select(sealing_key.c.key_id)
_ADVICE = "Restore the file. Every replica needs the same file: set template_keys to a copy of it."


def shared_vault(database: Database, path: Path) -> Vault:
    """Of replicas that start at once on an empty database, the first to record its key wins."""
    with database.reading() as connection:
        recorded = connection.scalar(_RECORDED)
        in_use = recorded or _key_of_most_subjects(connection)
    if in_use and not path.exists():  # a new key would only hide that the real one is lost
        raise NotConfigured(
            "TEMPLATE_KEY_MISSING", f"This database has a template key, and {path} holds no key. {_ADVICE}"
        )
    vault = Vault(path, create=True)
    if not recorded:
        first = _held(vault, in_use)[0]
        with suppress(sa.exc.IntegrityError), database.writing() as connection:
            connection.execute(sealing_key.insert(), {"one": 1, "key_id": first})
    agree_on_key(database, vault)
    return vault


def agree_on_key(database: Database, vault: Vault) -> None:
    """The file must hold the key that sealed last. If another now comes first in it, that one is recorded."""
    with database.reading() as connection:
        recorded = connection.scalar(_RECORDED)
    if recorded and recorded != (first := _held(vault, recorded)[0]):
        with database.writing() as connection:
            connection.execute(sealing_key.update().filter_by(key_id=recorded).values(key_id=first))


def require_shared_key(connection: sa.Connection, vault: Vault, sealed: bytes) -> None:
    """Checks what was sealed rather than the file, which may be swapped at any moment."""
    used, recorded = sealed[:ID_BYTES].hex(), connection.scalar(_RECORDED)
    if used != recorded and used not in _held(vault, recorded):
        raise NotConfigured("TEMPLATE_KEY_DIFFERS", f"{vault.path} was changed during the write. {_ADVICE}")


def _held(vault: Vault, needed: str | None) -> list[str]:
    held = [key_id.hex() for key_id in vault.key_ids()]
    if needed and needed not in held:
        raise NotConfigured(
            "TEMPLATE_KEY_DIFFERS",
            f"This database's templates are sealed with the key {needed}, which {vault.path} lacks. {_ADVICE}",
        )
    return held


def _key_of_most_subjects(connection: sa.Connection) -> str | None:
    """For a database of format 1, where SQLite's key was not recorded."""
    found = connection.scalar(sa.select(KEY_ID).group_by("key_id").order_by(sa.func.count().desc()).limit(1))
    return found.hex() if found else None
