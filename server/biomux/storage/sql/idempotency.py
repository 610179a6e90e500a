"""Remembers request ids, so that a write that is sent again is applied once.

A row names its subject by number alone, and loses even that when they are erased.
"""

import hashlib
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from biomux.errors import InvalidRequest
from biomux.storage.sql.schema import requests
from biomux.storage.values import DAY_SECONDS, Gallery


class RequestId(NamedTuple):
    action: str
    id: str

    def repeated(self, connection: sa.Connection, gallery: Gallery, subject_row: Any) -> Any:
        """The row of the write that this repeats, or None."""
        if not self.id:
            return None
        earlier = connection.execute(sa.select(requests).filter_by(**self._key(gallery))).first()
        if not earlier:
            return None
        if earlier.subject is None and self.action == "save":
            raise InvalidRequest(
                "REQUEST_ID_REUSED", "This request_id enrolled a subject who has since been erased."
            )
        if earlier.subject is None:  # its subject was erased, so one who was there before is someone else
            same = not subject_row or subject_row.create_time >= earlier.time
        else:
            same = subject_row and subject_row.number == earlier.subject
        if not same:
            raise InvalidRequest("REQUEST_ID_REUSED", "This request_id was already used for another subject.")
        return earlier

    def remember(
        self, connection: sa.Connection, gallery: Gallery, subject: int | None = None, at: float = 0
    ) -> None:
        if self.id:
            connection.execute(
                requests.insert(), self._key(gallery) | {"subject": subject, "time": at or time.time()}
            )

    def _key(self, gallery: Gallery) -> dict[str, Any]:
        digest = hashlib.sha256(f"{self.action} {self.id}".encode()).hexdigest()
        return {"gallery": gallery.uid, "digest": digest}


def forget_old_requests(connection: sa.Connection) -> None:
    connection.execute(requests.delete().where(requests.c.time < time.time() - DAY_SECONDS))
