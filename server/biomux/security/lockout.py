"""Counts failed verifications in SQL, so that every replica sees the same count."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from biomux.errors import Locked, NotFound, Overloaded
from biomux.storage.sql.database import Database
from biomux.storage.sql.schema import failures, subjects
from biomux.storage.values import Policy

MOST_DOUBLINGS = 12


class Failures(NamedTuple):
    in_a_row: int = 0
    last_time: float = 0


class Lockout:
    def __init__(self, database: Database) -> None:
        self._database = database

    def settle(self, policy: Policy, subject: int, *, matched: bool, counted_as: int = 0) -> int:
        """Counts an attempt, or raises if its result must be withheld. Returns the failures in a row.

        Matches and failures queue for the same lock, so simultaneous attempts gain nothing.
        `counted_as` is what an earlier look of the same attempt returned: its own failure doesn't bar it.
        """
        lock = sa.select(subjects.c.number).filter_by(number=subject).with_for_update(key_share=True)
        with self._database.writing() as connection:
            if connection.scalar(lock) is None:
                raise NotFound("SUBJECT_NOT_FOUND", "The subject was deleted meanwhile.")
            row = connection.execute(sa.select(failures).filter_by(subject=subject)).first()
            count = row.in_a_row if row else 0
            if row:
                if count != counted_as and is_locked(policy, count):
                    raise Locked(
                        "SUBJECT_LOCKED", "Too many verifications failed. The subject must be unlocked."
                    )
                if not counted_as and (wait := wait_seconds(policy, Failures(count, row.time))):
                    raise Overloaded(
                        "TOO_MANY_FAILURES",
                        f"Too many verifications failed. Try again in {math.ceil(wait)} seconds.",
                    )
                connection.execute(failures.delete().filter_by(subject=subject))
            if matched:
                return 0
            connection.execute(
                failures.insert().values(subject=subject, in_a_row=count + 1, time=time.time())
            )
            return count + 1

    def failures_of(self, numbers: Sequence[int]) -> dict[int, Failures]:
        query = sa.select(failures).where(failures.c.subject.in_(numbers))
        with self._database.reading() as connection:
            return {row.subject: Failures(row.in_a_row, row.time) for row in connection.execute(query)}

    def unlock(self, subject: int) -> None:
        with self._database.writing() as connection:
            connection.execute(failures.delete().filter_by(subject=subject))


def is_locked(policy: Policy, count: int) -> bool:
    return not policy.skip_lockout and count >= policy.lock_after_failures


def wait_seconds(policy: Policy, failed: Failures) -> float:
    """Until the next attempt is allowed."""
    doublings = min(failed.in_a_row - policy.slow_after_failures, MOST_DOUBLINGS)
    if policy.skip_lockout or doublings < 0:
        return 0
    return max(failed.last_time + policy.first_wait_seconds * (1 << doublings) - time.time(), 0)
