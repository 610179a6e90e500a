"""`biomux check`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from biomux.cli.common import Run, command, operator
from biomux.cli.database.audited_store import audited_store, subject_progress

if TYPE_CHECKING:
    from biomux.storage.store import Store


class Fault(NamedTuple):
    kind: str
    gallery: str
    name: str
    cause: str
    number: int | None = None
    removed: bool = False


@command()
@click.option(
    "--remove", is_flag=True, help="Erase the unreadable subjects, and revoke the unreadable API keys."
)
def check(run: Run, remove: bool) -> bool:
    """Reads every stored row, and lists those that can't be read. Servers go on serving."""
    from biomux.security.api_keys import ApiKeys

    with audited_store(run) as (store, note):
        keys = ApiKeys(store.database)
        faults = [
            *_in_galleries(store),
            *(Fault("key", "", name, "it is damaged") for name in keys.unreadable()),
        ]
        for at, fault in enumerate(faults if remove else []):
            if fault.kind == "key":
                keys.revoke(fault.name, operator())
            elif fault.number is not None and store.subjects.delete_if_unreadable(
                fault.gallery, fault.number
            ):
                note("RemoveUnreadableSubject", fault.gallery)
            else:
                continue
            faults[at] = fault._replace(removed=True)
    lines = [
        f"{'Removed' if removed else 'Unreadable'}: {kind} {json.dumps(name, ensure_ascii=False)}"
        f"{f' in gallery {gallery}' if kind == 'subject' else ''}: {cause}"
        for kind, gallery, name, cause, _, removed in faults
    ]
    run.say(
        {"unreadable": [fault._asdict() for fault in faults]}, "\n".join(lines) or "Every row can be read."
    )
    return all(fault.removed for fault in faults)


def _in_galleries(store: "Store") -> Iterator[Fault]:
    from biomux.storage.export import all_subjects

    for gallery in store.galleries.page():
        if gallery.unreadable:
            yield Fault("gallery", gallery.name, gallery.name, "its policy or curves are damaged")
        for subject in subject_progress(all_subjects(store, gallery), total=gallery.subject_count):
            if subject.unreadable:
                yield Fault("subject", gallery.name, subject.name, subject.unreadable, subject.number)
