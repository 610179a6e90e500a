"""`biomux import`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import grpc
from tqdm import tqdm

from biomux.cli.capture_options import CaptureFile
from biomux.cli.common import FOLDER, Run, command, dpi_option, gallery_option, server_option, trait_option
from biomux.cli.subjects import enroll_files, unless_known_option
from biomux.folders import read_folder
from biomux_client import CallError, Client, EnrollOutcome, SourceError

CALLS_AT_ONCE = 8
_FAULTS_OF_ONE_FILE = ("BAD_ARGUMENT", "TOO_MANY_TEMPLATES", grpc.StatusCode.RESOURCE_EXHAUSTED.name)


@command("import")
@click.argument("folder", type=FOLDER)
@trait_option(required=True)
@click.option("--position", default="", help="Of every capture, such as right-index.")
@dpi_option
@unless_known_option
@gallery_option
@server_option
def import_folder(
    run: Run, folder: Path, trait: str, position: str, dpi: float | None, **settings: Any
) -> bool:
    """Enrols FOLDER, which has one folder a subject. Running it again adds only what is new."""
    found = read_folder(folder)

    def enroll_subject(subject: str) -> list[dict[str, str] | None]:
        files = [CaptureFile(trait, path, position, dpi) for path in found.subjects[subject]]
        return [_refusal(client, subject, file, settings) for file in files]

    refused, enrolled = [], 0
    with run.client() as client:
        pool = ThreadPoolExecutor(CALLS_AT_ONCE)
        try:
            results = pool.map(enroll_subject, found.subjects)
            for refusals in tqdm(results, "importing", len(found.subjects), leave=False, disable=None):
                enrolled += None in refusals
                for refusal in filter(None, refusals):
                    refused.append(refusal)
                    tqdm.write(f"{refusal['file']}: {refusal['reason']}", sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
    files = sum(map(len, found.subjects.values())) - len(refused)
    run.say(
        {"subjects": enrolled, "files": files, "refused": refused, "skipped": len(found.stray)},
        f"Enrolled {files} files of {enrolled} subjects. Refused {len(refused)}. "
        f"Skipped {len(found.stray)} other files.",
    )
    return not refused


def _refusal(
    client: Client, subject: str, file: CaptureFile, settings: dict[str, Any]
) -> dict[str, str] | None:
    try:
        result = enroll_files(client, subject, [file], **settings)
        if result.outcome == EnrollOutcome.ENROLL_OUTCOME_ENROLLED:
            return None
        code, reason = result.reason_code, f"{result.reason} {result.subject}".strip()
    except (OSError, SourceError, UnicodeError) as error:
        code, reason = "UNREADABLE", str(error)
    except CallError as error:
        if error.reason not in _FAULTS_OF_ONE_FILE:
            raise
        code, reason = error.reason, error.message
    return {"file": click.format_filename(file.path), "reason_code": code, "reason": reason}
