"""`biomux identify` and `biomux verify`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from biomux.cli.client.capture_options import capture_options, send, take_capture_files
from biomux.cli.client.replies import say_result
from biomux.cli.client.typed_values import pairs_option
from biomux.cli.common import F, Run, command, gallery_option, options, server_option


def search_options() -> Callable[[F], F]:
    return options(
        click.option(
            "--gallery",
            multiple=True,
            default=["default"],
            show_default=True,
            help="A gallery's id. Repeat it to search several.",
        ),
        pairs_option("--where", "where", "Search only the subjects who have this attribute."),
    )


def decision_options() -> Callable[[F], F]:
    return options(
        click.option(
            "--source",
            "source_name",
            default="",
            help="Names the door or desk in events. Default: the key's name.",
        ),
        click.option(
            "--rate",
            type=float,
            help="The accepted rate of false matches. Default: 1e-3 a search, 1e-4 a verification.",
        ),
        click.option("--explain", is_flag=True, help="Show each trait's share."),
    )


@command()
@capture_options()
@click.option("--each-face", is_flag=True, help="Answer for every face in the picture.")
@search_options()
@decision_options()
@server_option
def identify(run: Run, rate: float | None, each_face: bool, source_name: str, **arguments: Any) -> bool:
    """Finds out who the captures are of."""
    files = take_capture_files(arguments)
    arguments["gallery"], *arguments["more_galleries"] = arguments["gallery"]
    with run.client() as client:
        film = partial(client.stream_identify, decide_at_end=True, source_name=source_name)
        if not each_face:
            unary = partial(client.identify, source=source_name)
            return say_result(run, send(files, unary, film, false_positive_rate=rate, **arguments))
        if files[-1].is_film:
            raise click.UsageError("For each face in a film, use `biomux stream --each-face`.")
        decisions = send(
            files,
            partial(client.identify_each, source=source_name),
            film,
            false_positive_rate=rate,
            **arguments,
        )
        return sum(say_result(run, decision) for decision in decisions) > 0


@command()
@click.argument("subject")
@capture_options()
@gallery_option
@decision_options()
@server_option
def verify(run: Run, subject: str, rate: float | None, source_name: str, **arguments: Any) -> bool:
    """Checks that the captures are of SUBJECT."""
    files = take_capture_files(arguments)
    with run.client() as client:
        unary = partial(client.verify, subject, source=source_name)
        film = partial(client.stream_verify, subject, decide_at_end=True, source_name=source_name)
        return say_result(run, send(files, unary, film, false_match_rate=rate, **arguments))
