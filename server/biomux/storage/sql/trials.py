"""The SQL record of labelled trials. Deleting a subject deletes every trial that they are in."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from biomux.errors import NotFound
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import trials
from biomux.storage.values import DAY_SECONDS, Gallery

KEPT_SECONDS = 30 * DAY_SECONDS
MOST_READ = 200_000
_MOST = 1e11


class Trial(NamedTuple):
    subject: int
    """The number of the subject whose templates were compared."""
    person: int | None
    """The number of the subject who was really there."""
    trait: str
    score: float
    time: float


class Trials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def replace(self, gallery: Gallery, decision: str, labelled: Sequence[Trial]) -> None:
        rows = [{"gallery": gallery.uid, "decision": decision, **trial._asdict()} for trial in labelled]
        try:
            with self._database.writing() as connection:
                connection.execute(trials.delete().filter_by(gallery=gallery.uid, decision=decision))
                if rows:
                    connection.execute(trials.insert(), rows)
        except sa.exc.IntegrityError:
            raise NotFound(
                "SUBJECT_NOT_FOUND", "A subject was deleted meanwhile. Send the label again."
            ) from None

    def latest(self, gallery: Gallery) -> list[Trial]:
        query = (
            sa.select(*(trials.c[name] for name in Trial._fields))
            .where(trials.c.gallery == gallery.uid, trials.c.time >= time.time() - KEPT_SECONDS)
            .where(trials.c.time < _MOST, trials.c.score.between(0, _MOST))  # a damaged row is no trial
            .order_by(trials.c.time.desc())
            .limit(MOST_READ)
        )
        with self._database.reading() as connection:
            return [Trial(*row) for row in connection.execute(query)]


def forget_old_trials(connection: sa.Connection) -> None:
    connection.execute(trials.delete().where(trials.c.time < time.time() - KEPT_SECONDS))
