"""`biomux audit`."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click

from biomux.cli.common import Run, command, remote_option
from biomux.names import subject_id
from biomux_client.tags import call_id

_PAGE = 5000
_DAY_SECONDS = 86400
_COLUMNS = ("actor", "action", "outcome", "gallery", "peer", "repeats", "subject_number", "subject")


@command()
@click.option("--days", type=click.FloatRange(0), default=1, show_default=True, help="How far back.")
@click.option("--actor", help="A key's name.")
@click.option("--action", help="Such as DeleteSubject.")
@click.option("--gallery", help="A gallery's id.")
@click.option("--subject", help="A subject's id.")
@click.option("--call", help="A call's id.")
@remote_option
def audit(run: Run, days: float, call: str | None, **filters: str | None) -> None:
    """Prints who did what, the oldest first. With --json, one object a line."""
    given = {name: subject_id(value) for name, value in filters.items() if value}
    read = _from_server if run.works_remotely() else _from_database
    for entry in read(run, max(time.time() - days * _DAY_SECONDS, 0), call_id(call) if call else "", given):
        entry["time"] = datetime.fromtimestamp(entry["time"], UTC).isoformat(timespec="seconds")
        number, repeats = entry["subject_number"], entry["repeats"]
        subject = json.dumps(entry["subject"], ensure_ascii=False) if entry["subject"] else "(erased)"
        cells = [entry[name] or "-" for name in ("time", "actor", "peer", "action", "outcome", "gallery")]
        cells += [f"#{number} {subject}"] * bool(number) + [f"x{repeats}"] * (repeats > 1)
        cells += [f"call {each}" for each in entry["calls"] if repeats == 1]
        run.say(entry, "  ".join(cells))


def _from_database(run: Run, since: float, call: str, filters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from biomux.security.audit_reader import AuditFilter, AuditReader, Cursor

    galleries = [filters.pop("gallery")] if "gallery" in filters else []
    wanted, cursor = AuditFilter(since, galleries=galleries, call=call, **filters), None
    with run.database() as database:
        while rows := AuditReader(database).after(wanted, cursor, _PAGE):
            for row in rows:
                yield {name: getattr(row, name) for name in ("time", *_COLUMNS)} | {
                    "calls": row.calls.split()
                }
            cursor = Cursor(rows[-1].number, rows[-1].time)


def _from_server(run: Run, since: float, call: str, filters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    with run.client() as client:
        for each in client.list_audit_entries(
            start_time=datetime.fromtimestamp(since, UTC), call_id=call, **filters
        ):
            yield {name: getattr(each, name) for name in _COLUMNS} | {
                "time": each.time.seconds,
                "gallery": each.gallery.removeprefix("galleries/"),
                "subject": each.subject or None,
                "subject_number": each.subject_number or None,
                "calls": list(each.call_ids),
            }
