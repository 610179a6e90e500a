"""`biomux import`."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import click
import grpc
from tqdm import tqdm

from biomux.cli.client.capture_options import CaptureFile
from biomux.cli.client.import_journal import Journal, mark_of, open_journal
from biomux.cli.client.import_manifest import ImportManifest, read_manifest
from biomux.cli.client.replies import notes_on
from biomux.cli.client.subjects import detail_options, enroll_files, enrollment_options
from biomux.cli.common import Run, command, dpi_option, gallery_option, server_option, trait_option
from biomux.media.folders import read_folder
from biomux_client import CallError, Client, EnrollOutcome, EnrollResponse, SourceError

CALLS_AT_ONCE = 8
ENROLLED, RESUMED = "enrolled", "resumed"
_FAULTS_OF_ONE_FILE = (
    "BAD_ARGUMENT",
    "BAD_ATTRIBUTE",
    "SUBJECT_EXISTS",
    "UNKNOWN_POSITION",
    "TOO_MANY_TEMPLATES",
    "TEMPLATE_UNREADABLE",
    grpc.StatusCode.RESOURCE_EXHAUSTED.name,
)
_BUSY = ("QUEUE_FULL", "QUEUE_TOO_SLOW", "MEMORY_FULL", "RATE_LIMITED")
_BUSY_SECONDS, _BUSY_TRIES = 0.5, 120

Refusal = dict[str, str]


@command("import")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@trait_option()
@click.option("--position", default="", help="Of every capture, such as right-index.")
@dpi_option
@click.option(
    "--no-attributes", is_flag=True, help="Ignore a manifest's other columns, which are otherwise attributes."
)
@detail_options()
@enrollment_options()
@gallery_option
@server_option
def import_captures(
    run: Run,
    source: Path,
    trait: str | None,
    position: str,
    dpi: float | None,
    no_attributes: bool,
    attributes: dict[str, str],
    **settings: Any,
) -> bool:
    """Enrolls SOURCE: a folder with one folder a subject, or a CSV file with the columns subject and file.

    Running it again goes on where it was broken off, and adds only what is new.
    """
    (subjects, of_each, notes), stray = _read(source, trait, position, dpi, with_attributes=not no_attributes)
    skipped = [click.format_filename(path) for path in stray]
    for note in notes + [f"Skipped {name}" for name in skipped]:
        click.echo(note, err=True)
    traits = {file.trait for files in subjects.values() for file in files}
    counts, refused = Counter[str](), list[Refusal]()
    with run.client() as client:
        gallery = client.get_gallery(settings["gallery"])
        created = gallery.create_time.ToNanoseconds()
        with open_journal(run.settings.data_dir, source.resolve(), settings["gallery"], created) as journal:
            # Where every row has the same unknown trait, there is no point in going on.
            faults = _FAULTS_OF_ONE_FILE + ("UNKNOWN_TRAIT",) * (len(traits) > 1)
            job = _Job(client, journal, settings, faults, Event(), together=bool(gallery.bundle))
            pool = ThreadPoolExecutor(CALLS_AT_ONCE)
            try:
                results = pool.map(
                    job.enroll_subject,
                    subjects,
                    subjects.values(),
                    (attributes | of_each.get(name, {}) for name in subjects),
                )
                for fates in tqdm(results, "importing", len(subjects), leave=False, disable=None):
                    counts["subjects"] += ENROLLED in fates or RESUMED in fates
                    counts.update(fate for fate in fates if isinstance(fate, str))
                    for refusal in (fate for fate in fates if isinstance(fate, dict)):
                        refused.append(refusal)
                        tqdm.write(f"{refusal['file']}: {refusal['reason']}", sys.stderr)
            finally:
                job.stopped.set()
                pool.shutdown(cancel_futures=True)
    files, resumed = counts[ENROLLED] + counts[RESUMED], counts[RESUMED]
    run.say(
        {
            "subjects": counts["subjects"],
            "files": files,
            "resumed": resumed,
            "refused": refused,
            "skipped": len(skipped),
            "skipped_files": skipped,
        },
        f"Enrolled {files} files of {counts['subjects']} subjects{f', {resumed} in an earlier run' * bool(resumed)}. "
        f"Refused {len(refused)}. Skipped {len(skipped)} other files.",
    )
    return not refused


def _read(
    source: Path, trait: str | None, position: str, dpi: float | None, *, with_attributes: bool
) -> tuple[ImportManifest, list[Path]]:
    """With a folder's stray files."""
    if not source.is_dir():
        return read_manifest(source, trait, position, dpi, with_attributes=with_attributes), []
    if not trait:
        raise click.UsageError("A folder needs --trait.")
    found = read_folder(source)
    subjects = {
        subject: [CaptureFile(trait, path, position, dpi) for path in paths]
        for subject, paths in found.subjects.items()
    }
    return ImportManifest(subjects, {}, []), found.stray


@dataclass(frozen=True)
class _Job:
    client: Client
    journal: Journal
    settings: dict[str, Any]
    faults_of_one_file: tuple[str, ...]
    stopped: Event
    together: bool
    """A trained bundle needs all its traits in one call."""

    def enroll_subject(
        self, subject: str, files: list[CaptureFile], attributes: dict[str, str]
    ) -> list[str | Refusal]:
        calls = [files] if self.together else [[file] for file in files]
        return [
            fate
            for sent in calls
            if not self.stopped.is_set()
            for fate in self._enroll(subject, sent, attributes)
        ]

    def _enroll(
        self, subject: str, files: list[CaptureFile], attributes: dict[str, str]
    ) -> Sequence[str | Refusal]:
        try:
            marks = [mark_of(subject, file, attributes) for file in files]
            if all(mark in self.journal for mark in marks):
                return [RESUMED] * len(files)
            result = self._patiently(
                partial(enroll_files, self.client, subject, files, attributes=attributes, **self.settings)
            )
            if result.outcome == EnrollOutcome.ENROLL_OUTCOME_ENROLLED:
                for note in notes_on(result):
                    tqdm.write(f"{click.format_filename(files[0].path)}: {note}", sys.stderr)
                for mark in marks:
                    self.journal.add(mark)
                return [ENROLLED] * len(files)
            code, reason = result.reason_code, f"{result.reason} {result.subject}".strip()
        except (OSError, SourceError, ValueError) as error:
            code, reason = "UNREADABLE", getattr(error, "strerror", None) or str(error)
        except CallError as error:
            if error.reason not in self.faults_of_one_file:
                raise
            code, reason = error.reason, error.message
        return [
            {"file": click.format_filename(file.path), "reason_code": code, "reason": reason}
            for file in files
        ]

    def _patiently(self, enroll: Callable[[], EnrollResponse]) -> EnrollResponse:
        for _ in range(_BUSY_TRIES):
            try:
                return enroll()
            except CallError as error:
                if error.reason not in _BUSY or self.stopped.wait(_BUSY_SECONDS):
                    raise
        return enroll()
