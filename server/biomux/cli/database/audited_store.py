"""Opens the store for a command whose actions go into the audit log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from tqdm import tqdm

from biomux.cli.common import Run, operator

if TYPE_CHECKING:
    from biomux.storage.store import Store

subject_progress = partial(tqdm, unit=" subjects", leave=False, disable=None)


@contextmanager
def audited_store(run: Run, *, create: bool = False) -> Iterator[tuple["Store", Callable[..., None]]]:
    """The store, and a function that notes an action and its gallery."""
    from biomux.security.audit import AuditLog
    from biomux.storage.sql.audit_events import Event
    from biomux.storage.store import Store

    def note(action: str, gallery: str = "") -> None:
        audit.note(Event(operator(), action, gallery=gallery))

    with run.database(create=create) as database:
        audit = AuditLog(database)
        yield Store(database, run.settings), note
        audit.flush()
