"""Reads a CSV manifest: one capture a row, under a header with the columns `subject` and `file`."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from biomux.cli.client.capture_options import CaptureFile
from biomux.cli.common import trait_name
from biomux.errors import InvalidRequest

REQUIRED = ("subject", "file")
COLUMNS = (*REQUIRED, "trait", "position", "dpi")
DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")


class ImportManifest(NamedTuple):
    subjects: dict[str, list[CaptureFile]]
    ignored_columns: list[str]


def read_manifest(path: Path, trait: str | None, position: str, dpi: float | None) -> ImportManifest:
    """The three others stand in for empty cells. A fault in any row is an error before anything is enrolled."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeError:
        raise _fault(path, "it is not UTF-8 text. Save it as CSV UTF-8") from None
    start, delimiter, header = _find_header(path, lines)
    subjects: dict[str, list[CaptureFile]] = {}
    for line, cells in _rows(path, lines, start, delimiter):
        row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        if _names(cells) == header:
            continue
        try:
            if any(cells[len(header) :]):
                raise ValueError(f"it has more cells than the header. Quote a cell that holds {delimiter!r}")
            if empty := [name for name in REQUIRED if not row[name]]:
                raise ValueError(f"its {empty[0]} is empty")
            if not (row["trait"] or trait):
                raise ValueError("it names no trait. Add a trait column, or give --trait")
            if _ROUNDED_NUMBER.fullmatch(row["subject"]):
                raise ValueError(f"a spreadsheet rounded the id {row['subject']}. Format the column as text")
            file = CaptureFile(
                trait_name(row["trait"] or trait or "").replace(" ", "_"),
                path.parent / row["file"].replace("\\", "/"),
                row["position"] or position,
                _dpi(row["dpi"]) if row["dpi"] else dpi,
            )
        except ValueError as error:
            raise _fault(path, f"in line {line}, {error}") from None
        subjects.setdefault(row["subject"], []).append(file)
    if not subjects:
        raise _fault(path, "it has no rows below its header")
    return ImportManifest(subjects, [name for name in header if name and name not in COLUMNS])


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns; titles may stand above it."""
    for at, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in DELIMITERS:
            header = _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if set(REQUIRED) <= set(header):
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise _fault(path, f"it has two columns named {twice[0]}")
                return at + 1, delimiter, header
    raise _fault(
        path, "no row names the columns subject and file. Add such a header, and save it as CSV UTF-8"
    )


def _rows(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise _fault(path, f"line {start + reader.line_num} is not CSV ({error})") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _dpi(text: str) -> float:
    """Three digits after a point or comma may be thousands or decimals, so they are refused."""
    if not re.fullmatch(r"\d+([.,]\d{1,2})?|\d([.,]\d+)?[eE]\+?\d\d?", text):
        raise ValueError(f"the dpi {text!r} is unclear. Write a plain number, such as 1000")
    return float(text.replace(",", "."))


def _fault(path: Path, cause: str) -> InvalidRequest:
    return InvalidRequest("BAD_MANIFEST", f"{path} can't be imported: {cause}.")
