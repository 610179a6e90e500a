"""Opens the database, brings its format up to date, and turns its outages into `Unavailable`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from biomux.errors import NotConfigured, Unavailable
from biomux.settings import Settings
from biomux.storage.sql.engines import SQLITE_WAIT_MS, PostgresEngine, SqliteEngine, database_url
from biomux.storage.sql.schema import galleries, metadata

GIVE_WAY_MS = 100
"""How long background work may keep calls waiting for a lock that it has yet to get."""
# A frozen replica loses the gallery's lock, and no write waits for it without end.
_LIMIT_TRANSACTION = sa.text(
    "SELECT set_config('lock_timeout', :wait, true), set_config('idle_in_transaction_session_timeout', :idle, true)"
)
_SCHEMA_LOCK = int.from_bytes(b"biomux")
_NO_SUCH_TABLE_OR_COLUMN = ("42P01", "42703")


class Database:
    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        url = database_url(settings)
        self.place = str(url.database) if url.get_backend_name() == "sqlite" else str(url.set(query={}))
        """For messages. It has no password."""
        self._engine = SqliteEngine(url) if url.get_backend_name() == "sqlite" else PostgresEngine(url)
        self.file: Path | None = self._engine.path if isinstance(self._engine, SqliteEngine) else None
        self._timeout_ms = round(1000 * settings.database_timeout_seconds)
        # SQLite's writers poll for its one lock; in one process they can queue instead.
        self._write_turn = threading.Lock() if self.file else nullcontext()
        try:
            self.is_new = self._is_empty()
            if self.is_new and not create:
                raise NotConfigured(
                    "NO_DATABASE",
                    f"There is no Biomux database at {self.place}. "
                    "Check data_dir and database_url, or run `biomux serve` to make one.",
                )
            self._migrate()
        except sa.exc.DatabaseError as error:
            raise NotConfigured("BAD_DATABASE", f"The database can't be opened: {error.orig}") from error

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            outage = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
            restoring = getattr(error.orig, "sqlstate", "") in _NO_SUCH_TABLE_OR_COLUMN
            if not (outage or restoring or error.connection_invalidated):
                raise
            raise Unavailable("DATABASE_UNAVAILABLE", f"The database did not answer: {error.orig}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, committed if the block ends without an exception."""
        with self._write_turn, self.reading() as connection, connection.begin():
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                self._limit(connection, self._timeout_ms)
            yield connection

    @contextmanager
    def altering(self) -> Iterator[sa.Connection]:
        """A transaction that may swap tables while calls go on. One replica has it at a time."""
        with self._write_turn, self.reading() as connection, connection.begin():
            if self.file:
                connection.detach()  # no call may get a connection that ignores foreign keys
                # With these, renaming a table leaves the references to its name alone.
                for statement in ("PRAGMA foreign_keys = OFF", "PRAGMA legacy_alter_table = ON"):
                    connection.exec_driver_sql(statement)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                self._limit(connection, GIVE_WAY_MS)
            yield connection

    def empty_journal(self) -> None:
        """SQLite's journal holds the pages of whatever was deleted. A long read, such as an export, puts this off."""
        if not self.file:
            return
        with suppress(FileNotFoundError):
            if not Path(f"{self.file}-wal").stat().st_size:
                return
        with self.reading() as connection:
            _, pages, copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
            if pages == copied:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {GIVE_WAY_MS}")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {SQLITE_WAIT_MS}")

    def purge(self) -> None:
        """Writes all tables anew, at once and as small as they can be."""
        with self._write_turn, self.reading() as connection:
            if self.file:
                connection.exec_driver_sql("VACUUM")
            else:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")
        self.empty_journal()

    def close(self) -> None:
        self._engine.pool.dispose()

    def _limit(self, connection: sa.Connection, wait_ms: int) -> None:
        connection.execute(_LIMIT_TRANSACTION, {"wait": str(wait_ms), "idle": str(self._timeout_ms)})

    def _is_empty(self) -> bool:
        if self.file and not self.file.exists():
            return True
        with self.reading() as connection:
            return not sa.inspect(connection).has_table(galleries.name)

    def _migrate(self) -> None:
        if isinstance(self._engine, SqliteEngine):
            self._engine.create_file()
        config = Config()
        config.set_main_option("script_location", "biomux.storage.sql:migrations")
        try:
            with self.writing() as connection:
                if not self.file:  # replicas that start at once take turns, however long a migration is
                    connection.execute(_LIMIT_TRANSACTION, {"wait": "0", "idle": "0"})
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise NotConfigured(
                "NEWER_FORMAT", "A newer Biomux wrote this database. Upgrade Biomux."
            ) from error
        if isinstance(self._engine, PostgresEngine):
            self._engine.expects_tables = True
