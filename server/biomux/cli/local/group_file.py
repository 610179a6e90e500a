"""Reads the CSV file of `eval --groups`, with the columns `subject` and `group`."""

import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import click

from biomux.cli.csv_table import TableError, in_line, read_table
from biomux.errors import InvalidRequest

NAMED_SUBJECTS = 3


def read_groups(path: Path, subjects: Collection[str]) -> dict[str, str]:
    """The group of each of these subjects that has one. Warns of subjects that only one side has."""
    try:
        listed = _listed(path)
        groups = {subject: listed[_plain(subject)] for subject in subjects if _plain(subject) in listed}
        if not groups:
            raise TableError(
                f"none of its subjects ({_some(list(listed))}) is in the folder, which has {_some(list(subjects))}"
            )
    except TableError as error:
        raise InvalidRequest("BAD_GROUPS", f"{path} can't be used: {error}.") from None
    if unlisted := [subject for subject in subjects if subject not in groups]:
        click.echo(f"Not in {path.name}, and so left out of the groups: {_some(unlisted)}.", err=True)
    if absent := sorted(set(listed) - set(map(_plain, subjects))):
        click.echo(f"In {path.name}, but without captures: {_some(absent)}.", err=True)
    return groups


def _listed(path: Path) -> dict[str, str]:
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, row in read_table(path, ("subject", "group")).rows.items():
        subject, name = _plain(row["subject"]), _plain(row["group"])
        group = spellings.setdefault(name.casefold(), name)
        if groups.setdefault(subject, group) != group:
            raise in_line(
                line,
                f"{subject!r} is in the group {group!r}, but above in {groups[subject]!r}. "
                "Give each subject one group",
            )
    return groups


def _plain(name: str) -> str:
    """Names that look the same are the same, whatever their spaces and however their accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", " ").split())


def _some(names: Sequence[str]) -> str:
    more = len(names) - NAMED_SUBJECTS
    return ", ".join(map(repr, names[:NAMED_SUBJECTS])) + (f" and {more:,} more" if more > 0 else "")
