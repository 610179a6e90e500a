"""Reads a CSV manifest: one capture a row, under a header with the columns `subject` and `file`."""

import re
from pathlib import Path
from typing import NamedTuple

from biomux.cli.client.capture_options import CaptureFile
from biomux.cli.common import trait_name
from biomux.cli.csv_table import TableError, in_line, read_table
from biomux.errors import InvalidRequest


class ImportManifest(NamedTuple):
    subjects: dict[str, list[CaptureFile]]
    ignored_columns: list[str]


def read_manifest(path: Path, trait: str | None, position: str, dpi: float | None) -> ImportManifest:
    """The three others stand in for empty cells. A fault in any row is an error before anything is enrolled."""
    subjects: dict[str, list[CaptureFile]] = {}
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
            subjects.setdefault(row["subject"], []).append(file)
    except TableError as error:
        raise InvalidRequest("BAD_MANIFEST", f"{path} can't be imported: {error}.") from None
    return ImportManifest(subjects, table.ignored_columns)


def _dpi(line: int, text: str) -> float:
    """Three digits after a point or comma may be thousands or decimals, so they are refused."""
    if not re.fullmatch(r"\d+([.,]\d{1,2})?|\d([.,]\d+)?[eE]\+?\d\d?", text):
        raise in_line(line, f"the dpi {text!r} is unclear. Write a plain number, such as 1000")
    return float(text.replace(",", "."))
