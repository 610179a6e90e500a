"""`biomux demo`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from biomux.cli.common import FOLDER, Run, command, trait_option
from biomux.errors import InvalidRequest
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import running_server
from biomux_client import Capture, Client, captures
from biomux_client.plain_data import as_data

PEOPLE = 4
"""The last stays a stranger."""

People = dict[str, list[list[Capture]]]
"""Each person's takes."""


@command()
@click.argument("folder", type=FOLDER, required=False)
@trait_option(help="Of FOLDER's captures. Default: the trait that its path names, or face.")
def demo(run: Run, folder: Path | None, trait: str | None) -> bool:
    """Starts a server, enrolls, identifies and streams, and cleans up.

    It uses synthetic captures, or the real ones in FOLDER, which has one folder a subject.
    """

    def tell(text: str) -> None:
        click.echo(text, err=run.as_json)

    tell("Starting a server. The first start compiles the matchers, which can take a minute.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_server(Path(scratch), models_dir=run.settings.models_dir) as server,
        server.client() as client,
    ):
        if folder:
            named = [part for part in folder.resolve().parts if part.replace("-", "_") in server.traits]
            people = _real_people(folder, trait or (named[-1].replace("-", "_") if named else "face"))
            tell(f"Using the captures in {folder}. The liveness check is off, as these are files.")
        else:
            people = _synthetic_people(run, [name for name, fault in server.traits.items() if not fault])
            tell("These captures are SYNTHETIC: patterns drawn just now, of no real person.")
        client.update_gallery("default", skip_liveness=True)
        steps = []
        for action, person, expected, result in _steps(client, people):
            data = as_data(result)
            steps.append(
                {
                    "action": action,
                    "person": person,
                    "as_expected": (data["outcome"], result.subject) == expected,
                    **data,
                }
            )
            score = f"  score {data['score']:.1f}, needs {data['threshold']:.1f}" if "score" in data else ""
            tell(
                f"{action:<34}{person:<12} -> {data['outcome']} {result.subject}{score} {result.reason}".rstrip()
            )
    succeeded = all(step["as_expected"] for step in steps)
    closing = "Every answer was right." if succeeded else "Not every answer was the expected one."
    run.say(
        {"synthetic": not folder, "steps": steps},
        f"{closing} Next: `biomux serve`, then `biomux enroll --help`.",
    )
    return succeeded


def _steps(client: Client, people: People) -> Iterator[tuple[str, str, tuple[str, str], Any]]:
    *known, stranger = people
    for person in known:
        yield "enroll", person, ("ENROLLED", person), client.enroll(person, *people[person][0])
    for capture in people[known[0]][1]:
        yield f"identify by {capture.trait}", known[0], ("MATCH", known[0]), client.identify(capture)
    if len(take := people[known[-1]][1]) > 1:
        yield f"identify by {len(take)} traits fused", known[-1], ("MATCH", known[-1]), client.identify(*take)
    for person in (*known[1:], stranger):
        *_, decision = client.stream_identify(
            (each for take in people[person][1:] for each in take), every_frame=True
        )
        if person == stranger:
            yield "stream a stranger", person, ("NO_MATCH", ""), decision
        else:
            yield "stream", person, ("MATCH", person), decision


def _real_people(folder: Path, trait: str) -> People:
    subjects = {name: files for name, files in read_folder(folder).subjects.items() if len(files) > 1}
    if len(subjects) < 2:
        raise InvalidRequest(
            "TOO_FEW_SUBJECTS", "The demo needs two subjects' folders with two captures or more each."
        )
    return {
        name: [[captures.file(trait, path)] for path in subjects[name][:4]]
        for name in list(subjects)[:PEOPLE]
    }


def _synthetic_people(run: Run, traits: list[str]) -> People:
    from biomux.engine.plugins.components import Components
    from biomux.sdk import Image

    components = Components(run.settings.model_copy(update={"triton": None}))

    def take(person: int, number: int) -> list[Capture]:
        drawn = {trait: components.extractor(trait).synthesize(person, number) for trait in traits}
        return [
            captures.frame(t, each.rgb, "rgb", dpi=each.dpi)
            for t, each in drawn.items()
            if isinstance(each, Image)
        ]

    return {
        f"person-{person}": [take(person, number) for number in range(3)] for person in range(1, PEOPLE + 1)
    }
