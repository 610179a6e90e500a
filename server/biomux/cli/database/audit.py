"""`biomux audit`."""

import json
import time
from datetime import UTC, datetime

import click

from biomux.cli.common import Run, command
from biomux_client.tags import call_id


@command()
@click.option("--days", type=click.FloatRange(0), default=1, show_default=True, help="How far back.")
@click.option("--actor", help="A key's name.")
@click.option("--action", help="Such as DeleteSubject.")
@click.option("--gallery", help="A gallery's id.")
@click.option("--subject", help="A subject's id.")
@click.option("--call", help="A call's id.")
def audit(run: Run, days: float, call: str | None, **filters: str | None) -> None:
    """Prints who did what, the oldest first. With --json, one object a line."""
    from biomux.names import subject_id
    from biomux.security.audit import AuditLog
    from biomux.storage.values import DAY_SECONDS

    given = {name: subject_id(value) for name, value in filters.items() if value}
    with run.database() as database:
        for event in AuditLog(database).read(
            time.time() - days * DAY_SECONDS, call=call and call_id(call), **given
        ):
            event["time"] = datetime.fromtimestamp(event["time"], UTC).isoformat(timespec="seconds")
            number = event["subject_number"]
            subject = json.dumps(event["subject"], ensure_ascii=False) if event["subject"] else "(erased)"
            cells = [event[name] or "-" for name in ("time", "actor", "peer", "action", "outcome", "gallery")]
            cells += [f"#{number} {subject}"] * bool(number) + [f"x{event['repeats']}"] * (
                event["repeats"] > 1
            )
            cells += [f"call {each}" for each in event["calls"] if event["repeats"] == 1]
            run.say(event, "  ".join(cells))
