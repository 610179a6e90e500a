"""Opens the database, brings its format up to date, and turns its outages into `Unavailable`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from biomux.errors import NotConfigured, Unavailable
from biomux.settings import Settings
from biomux.storage.sql.schema import metadata

SELF_PURGING_BYTES = 64 << 20
"""Purging a larger file would hold writes up for too long, so the operator picks the moment."""
_SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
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
# A frozen replica loses the gallery's lock, and no write waits for it without end.
_LIMIT_TRANSACTION = sa.text(
    "SELECT set_config('lock_timeout', :ms, true), set_config('idle_in_transaction_session_timeout', :ms, true)"
)
_MIGRATION_LOCK = int.from_bytes(b"biomux")


class Database:
    def __init__(self, settings: Settings) -> None:
        try:
            url = sa.make_url(settings.database_url or _embedded(settings.data_dir))
            self._sqlite = url.get_backend_name() == "sqlite"
            self._engine = sa.create_engine(
                url if self._sqlite else url.set(query={**_POSTGRES_OPTIONS, **url.query}),
                hide_parameters=True,
                pool_size=16,
                max_overflow=-1,
                pool_pre_ping=not self._sqlite,  # a restart or failover leaves dead connections in the pool
            )
        except (sa.exc.ArgumentError, ImportError) as error:
            raise NotConfigured("BAD_DATABASE_URL", f"database_url can't be used: {error}") from error
        self._timeout_ms = str(round(1000 * settings.database_timeout_seconds))
        # SQLite's writers poll for its one lock; in one process they can queue instead.
        self._write_turn = threading.Lock() if self._sqlite else nullcontext()
        if self._sqlite:
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        self._purge_owed = False
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            outage = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
            if not (outage or error.connection_invalidated):
                raise
            raise Unavailable("DATABASE_UNAVAILABLE", f"The database did not answer: {error.orig}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, committed if the block ends without an exception."""
        with self._write_turn, self.reading() as connection, connection.begin():
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_LIMIT_TRANSACTION, {"ms": self._timeout_ms})
            yield connection

    def scrub(self) -> None:
        """Empties SQLite's journal, which still holds the pages of whatever was just deleted."""
        if self._sqlite:
            self._checkpoint()
            self._purge_owed = True

    def purge_if_owed(self) -> None:
        """SQLite zeroes a deleted row, but not the stray copies left from when it moved between pages."""
        if self._purge_owed:
            self._purge_owed = False
            if Path(str(self._engine.url.database)).stat().st_size <= SELF_PURGING_BYTES:
                self.purge()
            else:
                self._checkpoint()

    def purge(self) -> None:
        """Writes the tables anew, without whatever deleted rows have left in their pages."""
        with self._write_turn, self.reading() as connection:
            if self._sqlite:
                connection.exec_driver_sql("VACUUM")
            else:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")
        if self._sqlite:
            self._checkpoint()

    def close(self) -> None:
        self._engine.dispose()

    def _checkpoint(self) -> None:
        with self._write_turn, self.reading() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                self._purge_owed = True  # a long read, such as an export, was in the way

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "biomux.storage.sql:migrations")
        try:
            with self.writing() as connection:
                if not self._sqlite:  # replicas that start at once take turns, however long a migration is
                    connection.execute(_LIMIT_TRANSACTION, {"ms": "0"})
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise NotConfigured(
                "NEWER_FORMAT", "A newer Biomux wrote this database. Upgrade Biomux."
            ) from error
        except sa.exc.DatabaseError as error:
            raise NotConfigured("BAD_DATABASE", f"The database can't be opened: {error.orig}") from error


def _embedded(data_dir: Path) -> sa.URL:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data_dir / "biomux.db"
    if not path.exists():
        path.touch(mode=0o600)
    return sa.URL.create("sqlite", database=str(path))


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # `writing` begins transactions itself
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
