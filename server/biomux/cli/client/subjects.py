"""`biomux enroll`, `update`, `list`, `templates`, `delete`, `unlock` and `records`."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from biomux.cli.client.capture_options import CaptureFile, capture_options, send, take_capture_files
from biomux.cli.client.replies import attribute_text, say_result
from biomux.cli.client.typed_values import pairs_option, time_option
from biomux.cli.common import F, Run, command, gallery_option, options, server_option
from biomux_client import Client, EnrollResponse
from biomux_client.plain_data import as_data
from biomux_client.v1.subjects_pb2 import Subject


def enrollment_options() -> Callable[[F], F]:
    return options(
        click.option(
            "--unless-known", is_flag=True, help="Refuse a person who is enrolled under another id."
        ),
        click.option(
            "--rate",
            "false_positive_rate",
            type=float,
            help="Of --unless-known's false positives. Default: 1e-3.",
        ),
        click.option(
            "--skip-unusable", is_flag=True, help="Leave unusable captures out, and store the rest."
        ),
    )


def detail_options() -> Callable[[F], F]:
    return options(
        pairs_option("--attribute", "attributes", "Such as department=Sales. An empty value removes it."),
        time_option("--expire", "expire_time", "When to erase the subject.", ahead=True),
    )


def enroll_files(client: Client, subject: str, files: list[CaptureFile], **settings: Any) -> EnrollResponse:
    result: EnrollResponse = send(
        files, partial(client.enroll, subject), partial(client.stream_enroll, subject), **settings
    )
    return result


@command()
@click.argument("subject")
@capture_options()
@click.option("--replace", is_flag=True, help="Drop the subject's templates of these traits and positions.")
@click.option(
    "--expect",
    type=click.Choice(["new", "existing"], case_sensitive=False),
    help="Fail unless the id is this.",
)
@detail_options()
@enrollment_options()
@gallery_option
@server_option
def enroll(run: Run, subject: str, **arguments: Any) -> bool:
    """Enrolls SUBJECT, or adds templates to them."""
    files = take_capture_files(arguments)
    with run.client() as client:
        return say_result(run, enroll_files(client, subject, files, **arguments))


@command()
@click.argument("subject")
@detail_options()
@click.option("--no-expiry", is_flag=True, help="Remove the subject's own expiry.")
@gallery_option
@server_option
def update(run: Run, subject: str, expire_time: datetime | None, no_expiry: bool, **arguments: Any) -> None:
    """Changes SUBJECT's attributes or expiry, and shows them."""
    if expire_time and no_expiry:
        raise click.UsageError("Give --expire or --no-expiry, not both.")
    if expire_time or no_expiry:
        arguments["expire_time"] = expire_time
    with run.client() as client:
        updated = client.update_subject(subject, **arguments)
    run.table(as_data(updated), [_row(updated)])


@command("list")
@click.option(
    "--search", "id_contains", default="", help="Only those whose id holds this text, in any letter case."
)
@pairs_option("--where", "where", "Only those who have this attribute.")
@click.option("--outdated", is_flag=True, help="Only those who must enroll again after a change of model.")
@click.option("--locked", is_flag=True, help="Only those who are locked by failed verifications.")
@gallery_option
@server_option
def list_subjects(run: Run, outdated: bool, locked: bool, **filters: Any) -> None:
    """Lists who is enrolled."""
    with run.client() as client:
        subjects = [
            subject
            for subject in client.list_subjects(**filters)
            if (subject.locked or not locked) and (any(t.outdated for t in subject.templates) or not outdated)
        ]
    run.table(
        {"subjects": [as_data(subject) for subject in subjects if run.as_json]}, list(map(_row, subjects))
    )


def _row(subject: Subject) -> list[str]:
    counts = Counter(each.trait + " (outdated)" * each.outdated for each in subject.templates)
    notes = [f"{count} {trait}" for trait, count in counts.items()]
    notes += ["locked"] * subject.locked + ["unreadable"] * subject.unreadable
    if subject.HasField("expire_time"):
        notes.append(time.strftime("until %Y-%m-%d %H:%M", time.localtime(subject.expire_time.seconds)))
    return [subject.id, ", ".join(notes), attribute_text(subject.attributes)]


@command()
@click.argument("subject")
@gallery_option
@server_option
def templates(run: Run, subject: str, gallery: str) -> None:
    """Lists SUBJECT's templates, with their ids."""
    with run.client() as client:
        found = as_data(client.get_subject(subject, gallery=gallery))["templates"]
    rows = [
        [
            t["id"],
            t["trait"],
            t["position"] or t["former_position"],
            f"quality {t['quality']:.2f}",
            t.get("create_time", ""),
        ]
        for t in found
    ]
    run.table({"templates": found}, rows)


@command()
@click.argument("subject")
@click.option("--template", metavar="ID", help="Only this template, as `biomux templates` lists it.")
@gallery_option
@server_option
def delete(run: Run, subject: str, template: str | None, gallery: str) -> None:
    """Erases SUBJECT."""
    with run.client() as client:
        if template is None:
            client.delete_subject(subject, gallery=gallery)
            run.say({"deleted": subject}, f"Deleted {subject}.")
        else:
            client.delete_template(subject, template, gallery=gallery)
            run.say({"subject": subject, "deleted_template": template}, f"Deleted {template} of {subject}.")


@command()
@click.argument("subject")
@gallery_option
@server_option
def unlock(run: Run, subject: str, gallery: str) -> None:
    """Forgets SUBJECT's failed verifications."""
    with run.client() as client:
        client.unlock_subject(subject, gallery=gallery)
    run.say({"unlocked": subject}, f"Unlocked {subject}.")


@command()
@click.argument("subject")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--format", "record_format", default="iso-19794-2", show_default=True, help="Or ansi-378.")
@gallery_option
@server_option
def records(run: Run, subject: str, folder: Path, record_format: str, gallery: str) -> bool:
    """Writes SUBJECT's templates into FOLDER, in a standard format."""
    with run.client() as client:
        found = client.export_records(subject, record_format, gallery=gallery)
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for number, record in enumerate(found, start=1):
        path = folder / f"{record.trait}-{number}.{record_format.partition('-')[0]}"
        with path.open("xb") as file:
            file.write(record.file)
        written.append({"file": str(path), "position": record.position})
    run.table({"records": written}, [list(each.values()) for each in written])
    return bool(written)
