"""`biomux compare` and `biomux assess`, which need no gallery."""

from collections.abc import Sequence
from typing import Any

import click

from biomux.cli.client.capture_options import TRAITS, CaptureFile, capture_options, take_capture_files
from biomux.cli.client.replies import say_result
from biomux.cli.common import Run, command, server_option
from biomux_client import Capture
from biomux_client.plain_data import as_data


@command()
@click.option(
    "--reference",
    "references",
    multiple=True,
    required=True,
    metavar="TRAIT=[POSITION=]FILE",
    help="What the other captures are compared with, such as face=id.jpg.",
)
@capture_options()
@click.option(
    "--check-liveness", is_flag=True, help="The captures must be live, and no copies of the references."
)
@click.option("--rate", type=float, help="The accepted rate of false matches. Default: 1e-4.")
@click.option("--explain", is_flag=True, help="Show each trait's share.")
@server_option
def compare(run: Run, references: tuple[str, ...], rate: float | None, **arguments: Any) -> bool:
    """Checks that the captures are of the references' person, and stores nothing."""
    for text in references:
        if "=" not in text:
            raise click.UsageError(f"Name the reference's trait, as in --reference face={text}.")
    only_references = arguments | dict.fromkeys((*TRAITS, "record"), ()) | {"capture": references}
    sides = [_stills(take_capture_files(each)) for each in (only_references, arguments)]
    with run.client() as client:
        return say_result(run, client.compare(*sides, false_match_rate=rate, **arguments))


@command()
@capture_options()
@server_option
def assess(run: Run, **arguments: Any) -> bool:
    """Gives each capture's quality, hints and liveness, and stores nothing."""
    files, passed = take_capture_files(arguments), True
    with run.client() as client:
        for file, capture in zip(files, _stills(files), strict=True):
            for assessment in client.assess(capture):
                data, report = as_data(assessment), assessment.capture
                verdict = (
                    f"quality {report.quality:.2f}, liveness {data['liveness']}"
                    if report.usable
                    else "UNUSABLE"
                )
                lines = [f"{file.path}  {f'{report.position} {report.trait}'.strip()}: {verdict}"]
                lines += [f"  {hint.reason_code}: {hint.reason}" for hint in report.hints]
                run.say({"file": str(file.path), **data}, "\n".join(lines))
                passed &= report.usable and data["liveness"] != "SPOOF"
    return passed


def _stills(files: Sequence[CaptureFile]) -> list[Capture]:
    for file in files:
        if file.is_film:
            raise click.UsageError(f"{file.path} is a film. Send a picture from it instead.")
    return [capture for file in files for capture in file.captures()]
