"""`biomux identify` and `biomux verify`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from biomux.cli.client.capture_options import capture_options, send, take_capture_files
from biomux.cli.client.replies import say_result
from biomux.cli.common import F, Run, command, gallery_option, options, server_option


def decision_options() -> Callable[[F], F]:
    return options(
        gallery_option,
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
@decision_options()
@server_option
def identify(run: Run, rate: float | None, each_face: bool, **arguments: Any) -> bool:
    """Finds out who the captures are of."""
    files = take_capture_files(arguments)
    with run.client() as client:
        if not each_face:
            return say_result(
                run,
                send(
                    files,
                    client.identify,
                    partial(client.stream_identify, decide_at_end=True),
                    false_positive_rate=rate,
                    **arguments,
                ),
            )
        if files[-1].is_film:
            raise click.UsageError("For each face in a film, use `biomux stream --each-face`.")
        decisions = send(
            files, client.identify_each, client.stream_identify, false_positive_rate=rate, **arguments
        )
        return sum(say_result(run, decision) for decision in decisions) > 0


@command()
@click.argument("subject")
@capture_options()
@decision_options()
@server_option
def verify(run: Run, subject: str, rate: float | None, **arguments: Any) -> bool:
    """Checks that the captures are of SUBJECT."""
    files = take_capture_files(arguments)
    with run.client() as client:
        calls = partial(client.verify, subject), partial(client.stream_verify, subject, decide_at_end=True)
        return say_result(run, send(files, *calls, false_match_rate=rate, **arguments))
