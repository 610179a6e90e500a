"""`biomux events`."""

from datetime import UTC
from typing import Any

import click

from biomux.cli.client.replies import as_data, attribute_text
from biomux.cli.client.typed_values import time_option
from biomux.cli.common import Run, command, server_option
from biomux_client import Event

_OUTCOMES = ["MATCH", "NO_MATCH", "UNUSABLE", "SPOOF"]


@command()
@click.option("--follow", is_flag=True, help="Print new events as they come, and go on after an outage.")
@click.option("--cursor", help="With --follow: begin after the event that has this cursor.")
@time_option("--since", "start_time", "From this time on. Default: the first event or, with --follow, now.")
@time_option("--until", "end_time", "Before this time.")
@click.option("--gallery", help="A gallery's id. Default: all that the key may use.")
@click.option("--source", help="A source's name.")
@click.option("--subject", help="A subject's id.")
@click.option("--outcome", type=click.Choice(_OUTCOMES, case_sensitive=False))
@server_option
def events(run: Run, follow: bool, cursor: str | None, **filters: Any) -> None:
    """Prints past decisions, the oldest first. With --json, one object a line."""
    if cursor and not follow:
        raise click.UsageError("--cursor needs --follow.")
    with run.client() as client:
        for event in (
            client.watch_events(cursor=cursor or "", **filters) if follow else client.list_events(**filters)
        ):
            data = as_data(event)
            run.say(data, _line(event, data["outcome"]))


def _line(event: Event, outcome: str) -> str:
    moment = event.time.ToDatetime(tzinfo=UTC).astimezone().isoformat(timespec="seconds")
    subject = event.subject or "(erased)" * (outcome == "MATCH" and bool(event.gallery))
    cells = [moment, event.source, event.gallery.removeprefix("galleries/"), event.action, outcome, subject]
    return "  ".join(filter(None, [*cells, attribute_text(event.attributes), event.reason]))
