"""Reads a CSV manifest: one capture a row, under a header with the columns `subject` and `file`."""

import re
from pathlib import Path
from typing import NamedTuple

from biomux.cli.client.capture_options import CaptureFile
from biomux.cli.common import trait_name
from biomux.cli.csv_table import Table, TableError, in_line, is_rounded, read_table
from biomux.errors import InvalidRequest
from biomux.names import plain
from biomux.storage.details import check_attributes


class ImportManifest(NamedTuple):
    subjects: dict[str, list[CaptureFile]]
    attributes: dict[str, dict[str, str]]
    """By subject, from the other columns."""
    notes: list[str]
    """On the columns that were ignored."""


def read_manifest(
    path: Path, trait: str | None, position: str, dpi: float | None, *, with_attributes: bool
) -> ImportManifest:
    """`trait`, `position` and `dpi` stand in for empty cells. Any fault is an error before anything is enrolled."""
    subjects: dict[str, list[CaptureFile]] = {}
    spellings: dict[str, str] = {}
    try:
        table = read_table(path, ("subject", "file"), ("trait", "position", "dpi"))
        for line, row in table.rows.items():
            if not (named := row["trait"] or trait):
                raise in_line(line, "it names no trait. Add a trait column, or give --trait")
            file = CaptureFile(
                trait_name(named).replace(" ", "_"),
                path.parent / row["file"].replace("\\", "/"),
                row["position"] or position,
                _dpi(line, row["dpi"]) if row["dpi"] else dpi,
            )
            subjects.setdefault(spellings.setdefault(plain(row["subject"]), row["subject"]), []).append(file)
        attributes, notes = _attributes(table, spellings) if with_attributes else ({}, [])
    except TableError as error:
        raise InvalidRequest("BAD_MANIFEST", f"{path} can't be imported: {error}.") from None
    return ImportManifest(subjects, attributes, notes)


def _attributes(table: Table, spellings: dict[str, str]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """A column that differs between one subject's rows is about their files, and so is no attribute of theirs."""
    columns, cells_of = table.other_columns, dict[str, dict[str, set[str]]]()
    twice = {name for name in columns if columns.count(name) > 1}
    notes = [f"Ignoring the column {name!r}: the header names it twice." for name in sorted(twice)]
    notes += ["Ignoring a column that has no name."] * any(row.get("") for row in table.rows.values())
    for line, row in table.rows.items():
        cells = {name: row[name] for name in columns if row.get(name) and name not in twice}
        _check(line, cells)
        for name, cell in cells.items():
            cells_of.setdefault(spellings[plain(row["subject"])], {}).setdefault(name, set()).add(cell)
    for name in columns:
        if unclear := [subject for subject, own in cells_of.items() if len(own.get(name, ())) > 1]:
            others = f" and {len(unclear) - 1} more" * bool(unclear[1:])
            notes.append(
                f"Ignoring the column {name!r} for {unclear[0]!r}{others}: it differs between their rows."
            )
    return {
        subject: {name: min(cells) for name, cells in own.items() if len(cells) == 1}
        for subject, own in cells_of.items()
    }, notes


def _check(line: int, attributes: dict[str, str]) -> None:
    try:
        check_attributes(attributes)
    except InvalidRequest as fault:
        cause = fault.message[0].lower() + fault.message[1:]
        raise in_line(line, f"{cause} Change it, or give --no-attributes") from None
    for name, cell in attributes.items():
        if is_rounded(cell):
            raise in_line(line, f"a spreadsheet rounded the {name} {cell}. Format the column as text")


def _dpi(line: int, text: str) -> float:
    """Three digits after a point or comma may be thousands or decimals, so they are refused."""
    if not re.fullmatch(r"\d+([.,]\d{1,2})?|\d([.,]\d+)?[eE]\+?\d\d?", text):
        raise in_line(line, f"the dpi {text!r} is unclear. Write a plain number, such as 1000")
    return float(text.replace(",", "."))
