"""Reads a CSV file with named columns, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")


class TableError(ValueError):
    """Its text ends a sentence that names the file."""


class Table(NamedTuple):
    rows: dict[int, dict[str, str]]
    """By line number. An optional column that the file lacks is empty."""
    other_columns: list[str]
    """One that the header names twice is listed twice."""


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The first required column holds ids."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeError:
        raise TableError("it is not UTF-8 text. Save it as CSV UTF-8") from None
    columns = (*required, *optional)
    start, delimiter, header = _find_header(lines, required)
    if twice := [name for name in columns if header.count(name) > 1]:
        raise TableError(f"it has two columns named {twice[0]}")
    rows = {}
    for line, cells in _rows(lines, start, delimiter):
        if _names(cells) == header:
            continue
        row = rows[line] = dict.fromkeys(columns, "") | dict(zip(header, cells, strict=False))
        if any(cells[len(header) :]):
            raise in_line(line, f"it has more cells than the header. Quote a cell that holds {delimiter!r}")
        if empty := [name for name in required if not row[name]]:
            raise in_line(line, f"its {empty[0]} is empty")
        if is_rounded(row[required[0]]):
            raise in_line(line, f"a spreadsheet rounded the id {row[required[0]]}. Format the column as text")
    if not rows:
        raise TableError("it has no rows below its header")
    return Table(rows, [name for name in header if name and name not in columns])


def is_rounded(cell: str) -> bool:
    """As a spreadsheet saves a long number."""
    return bool(_ROUNDED_NUMBER.fullmatch(cell))


def in_line(line: int, cause: object) -> TableError:
    return TableError(f"in line {line}, {cause}")


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns; titles may stand above it."""
    for at, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in DELIMITERS:
            header = _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if set(required) <= set(header):
                return at + 1, delimiter, header
    raise TableError(
        f"no row names the columns {' and '.join(required)}. Add such a header, and save it as CSV UTF-8"
    )


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise TableError(f"line {start + reader.line_num} is not CSV ({error})") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]
