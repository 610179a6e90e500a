"""Takes erased subjects' last bytes out of the database's files, while calls go on.

PostgreSQL leaves a deleted row in its page, and SQLite leaves stray copies of rows that it once moved. So the
subjects are copied to a fresh table, a page of revisions at a time, and the old table is dropped. Each step is a
short transaction and all state is in the database, so any replica can take the next one.
"""

import logging
import secrets
import time

import sqlalchemy as sa

from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import deletions, erasures, galleries, is_after, metadata, subjects

LEAST_DELAY_SECONDS = 10.0
DELAY_PER_SUBJECT = 0.002
"""Erasures gather for this long, so that a large table is not rewritten without end."""
PAGE = 200

_FRESH, _OLD = "subjects_fresh", "subjects_old"
_fresh = sa.table(_FRESH, *(sa.column(column.name) for column in subjects.c))
_LINKS = [
    link
    for table in metadata.sorted_tables
    for link in table.foreign_keys
    if subjects in (table, link.column.table)
]
_VIEWS_AND_GRANTS = """
    SELECT DISTINCT concat(
        'CREATE OR REPLACE VIEW ', v.oid::regclass, ' WITH (' || array_to_string(v.reloptions, ', ') || ')',
        ' AS ', pg_get_viewdef(v.oid)
    ) FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid = 'subjects'::regclass AND v.relkind = 'v'
    UNION ALL
    SELECT concat(
        'GRANT ', privilege_type, ' ON subjects TO ', coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END
    ) FROM pg_class, aclexplode(relacl) WHERE oid = 'subjects'::regclass
"""

log = logging.getLogger(__name__)


def owe_rewrite(connection: sa.Connection) -> None:
    """Within the transaction that erases."""
    connection.execute(erasures.insert(), {"time": time.time(), "covered": False})


def owed_for_seconds(database: Database) -> float:
    with database.reading() as connection:
        return _owed_for_seconds(connection)


def take_step(database: Database, *, at_once: bool = False) -> bool:
    """False if there is nothing to do yet."""
    with database.reading() as connection:
        left_over = not _owed_for_seconds(connection) and sa.inspect(connection).has_table(_FRESH)
        if not (left_over or _is_due(connection, at_once)):
            return False
    with database.altering() as connection:
        tables = sa.inspect(connection).get_table_names()
        if _OLD in tables:
            _drain(connection)
        elif _FRESH in tables and connection.scalar(
            sa.select(erasures.c.number).filter_by(covered=True).limit(1)
        ):
            _go_on(connection)
        elif _is_due(connection, at_once):  # unless another replica has just finished
            _begin(connection)
        else:  # left from before a restore
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {_FRESH}")
    return True


def _owed_for_seconds(connection: sa.Connection) -> float:
    since = connection.scalar(sa.select(sa.func.min(erasures.c.time)))
    return 0.0 if since is None else max(time.time() - float(since), 1e-9)


def _is_due(connection: sa.Connection, at_once: bool) -> bool:
    if not (waited := _owed_for_seconds(connection)):
        return False
    count = int(connection.scalar(sa.select(sa.func.sum(galleries.c.subject_count))) or 0)
    return at_once or waited >= LEAST_DELAY_SECONDS + DELAY_PER_SUBJECT * count


def _begin(connection: sa.Connection) -> None:
    connection.exec_driver_sql(f"DROP TABLE IF EXISTS {_FRESH}")
    galleries.to_metadata(scratch := sa.MetaData())
    fresh, suffix = subjects.to_metadata(scratch, name=_FRESH), secrets.token_hex(4)
    for index in fresh.indexes:
        index.name = sa.quoted_name(f"{index.name}_{suffix}", None)
    fresh.create(connection)
    if connection.dialect.name == "postgresql":
        # The planner's samples would outlive an erasure, and the key would stop `pg_restore --clean`.
        connection.exec_driver_sql(
            f"ALTER TABLE {_FRESH} ALTER name SET STATISTICS 0, ALTER templates SET STATISTICS 0, "
            "ALTER plain_name SET STATISTICS 0, "
            f"DROP CONSTRAINT {_FRESH}_gallery_fkey"
        )
    connection.execute(galleries.update().values(copied_revision=0))
    connection.execute(erasures.update().values(covered=True))


def _go_on(connection: sa.Connection) -> None:
    lag = galleries.c.revision - galleries.c.copied_revision
    behind = sa.select(galleries.c.uid, lag.label("lag")).where(lag > 0).order_by(lag.desc())
    lags = connection.execute(behind).all()
    if sum(row.lag for row in lags) > PAGE:
        _copy(connection, lags[0].uid, PAGE)
        return
    if connection.dialect.name == "postgresql":
        connection.execute(_fresh.delete().where(~sa.exists().where(galleries.c.uid == _fresh.c.gallery)))
        linked = sorted({link.parent.table.name for link in _LINKS} - {"subjects"})
        connection.exec_driver_sql(f"LOCK TABLE galleries, subjects, {', '.join(linked)}")
    for uid in connection.scalars(behind).all():
        _copy(connection, uid, None)
    if (
        len({connection.scalar(sa.select(sa.func.count()).select_from(each)) for each in (subjects, _fresh)})
        > 1
    ):
        log.warning("The subjects' table was changed from outside during its rewrite, which starts again")
        _begin(connection)
    elif connection.dialect.name == "postgresql":
        _swap_on_postgres(connection)
    else:
        _swap_on_sqlite(connection)


def _copy(connection: sa.Connection, uid: str, most: int | None) -> None:
    progress = sa.select(galleries.c.copied_revision, galleries.c.revision).filter_by(uid=uid)
    if not (row := connection.execute(progress.with_for_update()).first()):
        return
    start, last = row
    end = last
    if most:
        later = sa.select(subjects.c.revision).where(subjects.c.gallery == uid, subjects.c.revision > start)
        end = connection.scalar(later.order_by("revision").offset(most - 1).limit(1))
        end = end if isinstance(end, int) and start < end < last else last

    def in_page(table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.and_(
            table.c.gallery == uid,
            is_after(table.c.revision, start),
            table.c.revision <= end if end < last else sa.true(),
        )

    for table, number in ((subjects, subjects.c.number), (deletions, deletions.c.subject)):
        connection.execute(
            _fresh.delete().where(_fresh.c.number.in_(sa.select(number).where(in_page(table))))
        )
    connection.execute(
        _fresh.insert().from_select(list(_fresh.c), sa.select(subjects).where(in_page(subjects)))
    )
    connection.execute(galleries.update().filter_by(uid=uid).values(copied_revision=end))


def _swap_on_postgres(connection: sa.Connection) -> None:
    """Everything gets its old name again, so that `pg_restore --clean` still finds it."""
    fresh_indexes = [str(index["name"]) for index in sa.inspect(connection).get_indexes(_FRESH)]
    operators_own = connection.exec_driver_sql(_VIEWS_AND_GRANTS).scalars().all()
    for statement in (
        *(f"ALTER TABLE {each.parent.table.name} DROP CONSTRAINT {_name_of(each)}" for each in _LINKS),
        f"SELECT setval('{_FRESH}_number_seq', nextval('subjects_number_seq'))",
        f"ALTER TABLE subjects RENAME TO {_OLD}",
        f"ALTER TABLE {_FRESH} RENAME TO subjects",
        *(each.replace("%", "%%") for each in operators_own),
        f"DROP TABLE {_OLD}",
        f"ALTER SEQUENCE {_FRESH}_number_seq RENAME TO subjects_number_seq",
        f"ALTER TABLE subjects RENAME CONSTRAINT {_FRESH}_pkey TO subjects_pkey",
        *(f"ALTER INDEX {name} RENAME TO {name.rpartition('_')[0]}" for name in fresh_indexes),
        # The rows held under the old table, so they need no scan.
        *(
            f"ALTER TABLE {link.parent.table.name} ADD FOREIGN KEY ({link.parent.name}) "
            f"REFERENCES {link.column.table.name} ON DELETE {link.ondelete} NOT VALID"
            for link in _LINKS
        ),
    ):
        connection.exec_driver_sql(statement)
    connection.execute(erasures.delete().filter_by(covered=True))


def _name_of(link: sa.ForeignKey) -> str:
    return f"{link.parent.table.name}_{link.parent.name}_fkey"


def _swap_on_sqlite(connection: sa.Connection) -> None:
    for statement in (
        f"DELETE FROM sqlite_sequence WHERE name = '{_FRESH}'",
        f"INSERT INTO sqlite_sequence SELECT '{_FRESH}', seq FROM sqlite_sequence WHERE name = 'subjects'",
        f"ALTER TABLE subjects RENAME TO {_OLD}",
        f"ALTER TABLE {_FRESH} RENAME TO subjects",
    ):
        connection.exec_driver_sql(statement)


def _drain(connection: sa.Connection) -> None:
    """SQLite zeroes each page that it frees, so dropping a large table in one go would hold writes up."""
    some = f"DELETE FROM {_OLD} WHERE number IN (SELECT number FROM {_OLD} LIMIT {PAGE})"
    if connection.exec_driver_sql(some).rowcount < PAGE:
        connection.exec_driver_sql(f"DROP TABLE {_OLD}")
        connection.execute(erasures.delete().filter_by(covered=True))
