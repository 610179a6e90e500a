"""Connects to SQLite or PostgreSQL, with the options that the rest of the code relies on."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from biomux.errors import NotConfigured, Unavailable
from biomux.settings import Settings
from biomux.storage.sql.schema import metadata

DATABASE_FILE = "biomux.db"
SQLITE_WAIT_MS = 30_000
_SQLITE_PRAGMAS = (
    f"busy_timeout = {SQLITE_WAIT_MS}",
    "journal_mode = WAL",
    "synchronous = FULL",  # an acknowledged enrollment outlives a power cut
    "foreign_keys = ON",
    "secure_delete = ON",
)
# A server that has gone from the network is given up within seconds. The URL may say otherwise.
_POSTGRES_OPTIONS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "application_name": "biomux",
}
_POOL = {"hide_parameters": True, "pool_size": 16, "max_overflow": -1}
# A restore drops the foreign keys before all else, and makes them again after all else.
_LINKED = [table for table in metadata.sorted_tables if table.foreign_keys]
_IS_WHOLE = (
    f"SELECT count(*) >= {sum(len(table.foreign_keys) for table in _LINKED)} FROM pg_constraint WHERE contype = 'f' "
    f"AND conrelid = ANY(ARRAY[{', '.join(f'to_regclass({table.name!r})' for table in _LINKED)}]::oid[])"
)


def database_url(settings: Settings) -> sa.URL:
    if not settings.database_url:
        return sa.URL.create("sqlite", database=str(settings.data_dir / DATABASE_FILE))
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise _bad_url(error) from error
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


class SqliteEngine:
    def __init__(self, url: sa.URL) -> None:
        self.path = Path(url.database or "")
        self.pool = sa.create_engine(url, **_POOL)
        sa.event.listen(self.pool, "connect", _prepare_sqlite)
        self._file_state = (0, 0)
        self._reopening = threading.Lock()

    def create_file(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)

    def connect(self) -> sa.Connection:
        """Open connections would go on serving a file that was replaced, or its cached pages."""
        try:
            found = self.path.stat()
        except OSError as error:
            raise Unavailable("DATABASE_UNAVAILABLE", f"{self.path}: {error.strerror}.") from error
        with self._reopening:
            if (state := (found.st_ino, found.st_mtime_ns)) != self._file_state:
                self.pool.dispose()
                self._file_state = state
        return self.pool.connect()


class PostgresEngine:
    def __init__(self, url: sa.URL) -> None:
        try:
            self.pool = sa.create_engine(
                url.set(query={**_POSTGRES_OPTIONS, **url.query}),
                isolation_level="READ COMMITTED",  # a write must see what came before it got the gallery's lock
                connect_args={"prepare_threshold": None},  # a pooler may change the session at any commit
                **_POOL,
            )
        except (sa.exc.ArgumentError, ImportError) as error:
            raise _bad_url(error) from error
        self.expects_tables = False
        sa.event.listen(self.pool, "checkout", self._check)

    def connect(self) -> sa.Connection:
        return self.pool.connect()

    def _check(self, connection: Any, *_: object) -> None:
        """A restart or failover leaves dead connections in the pool, and a restore leaves tables half filled."""
        try:
            connection.autocommit = True
            (whole,) = connection.execute(_IS_WHOLE).fetchone()
            connection.autocommit = False
        except self.pool.dialect.loaded_dbapi.Error as error:
            raise sa.exc.InvalidatePoolError(str(error)) from error
        if self.expects_tables and not whole:
            raise Unavailable(
                "DATABASE_UNAVAILABLE", "The database is being restored, or has lost tables or foreign keys."
            )


def _bad_url(error: Exception) -> NotConfigured:
    return NotConfigured("BAD_DATABASE_URL", f"database_url can't be used: {error}")


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # `Database.writing` begins transactions itself
    connection.text_factory = partial(
        str, encoding="utf-8", errors="replace"
    )  # a damaged id fails its row alone
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
