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
    ignored_columns: dict[str, str]
    """With the reason for each."""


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
        attributes, ignored = _attributes(table, spellings) if with_attributes else ({}, {})
    except TableError as error:
        raise InvalidRequest("BAD_MANIFEST", f"{path} can't be imported: {error}.") from None
    return ImportManifest(subjects, attributes, ignored)


def _attributes(table: Table, spellings: dict[str, str]) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """A column that differs between one subject's rows is about their files, and so is no attribute."""
    columns, found = table.other_columns, dict[str, dict[str, str]]()
    ignored = {name: "the header names it twice" for name in columns if columns.count(name) > 1}
    for line, row in table.rows.items():
        own = found.setdefault(spellings[plain(row["subject"])], {})
        for name in columns:
            if (cell := row.get(name)) and own.setdefault(name, cell) != cell:
                ignored.setdefault(
                    name, f"it differs between the rows of {row['subject']!r}, as in line {line}"
                )
    for line, row in table.rows.items():
        cells = {name: row[name] for name in columns if row.get(name) and name not in ignored}
        try:
            check_attributes(cells)
        except InvalidRequest as fault:
            raise in_line(
                line, f"{fault.message[0].lower()}{fault.message[1:]} Change it, or give --no-attributes"
            ) from None
        if rounded := [name for name, cell in cells.items() if is_rounded(cell)]:
            raise in_line(
                line, f"a spreadsheet rounded the {rounded[0]} {cells[rounded[0]]}. Format the column as text"
            )
    return {
        subject: {n: cell for n, cell in own.items() if n not in ignored} for subject, own in found.items()
    }, ignored


def _dpi(line: int, text: str) -> float:
    """Three digits after a point or comma may be thousands or decimals, so they are refused."""
    if not re.fullmatch(r"\d+([.,]\d{1,2})?|\d([.,]\d+)?[eE]\+?\d\d?", text):
        raise in_line(line, f"the dpi {text!r} is unclear. Write a plain number, such as 1000")
    return float(text.replace(",", "."))
