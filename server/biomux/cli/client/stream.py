"""`biomux stream`."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from biomux.cli.client.recognition import decision_options, search_options
from biomux.cli.client.replies import say_result
from biomux.cli.common import Run, command, server_option, trait_option
from biomux_client import Capture, Interim
from biomux_client.addresses import is_address

if TYPE_CHECKING:
    from biomux_client.sources import Pacer


@command()
@click.argument("source", required=False)
@click.option("--camera", metavar="NUMBER", help="A camera's number or device.")
@click.option("--microphone", is_flag=True, help="The system's microphone.")
@trait_option(default="face", show_default=True, help="Of the frames.")
@click.option("--no-audio", is_flag=True, help="Leave out the source's sound.")
@click.option("--verify", metavar="SUBJECT", help="Verify instead of identifying.")
@click.option("--enroll", metavar="SUBJECT", help="Enroll instead of identifying.")
@click.option(
    "--continuous", is_flag=True, help="Go on, with one decision for each person who comes into view."
)
@click.option("--each-face", is_flag=True, help="Answer for every face in view.")
@click.option("--require-blink", is_flag=True, help="Match only a face that has blinked.")
@click.option(
    "--seconds",
    type=float,
    default=5.0,
    show_default=True,
    help="How long to wait for a match, or to enroll from a sensor.",
)
@search_options()
@decision_options()
@server_option
def stream(
    run: Run,
    verify: str | None,
    enroll: str | None,
    continuous: bool,
    each_face: bool,
    require_blink: bool,
    seconds: float,
    gallery: tuple[str, ...],
    where: dict[str, str],
    source_name: str,
    rate: float | None,
    explain: bool,
    **sensors: Any,
) -> bool:
    """Streams a video or audio file, an rtsp:// or http:// camera, or a local camera and microphone."""
    if (enroll is not None and (verify is not None or continuous)) or (each_face and (verify or enroll)):
        raise click.UsageError(
            "--enroll goes with neither --verify nor --continuous, and --each-face only identifies."
        )
    if require_blink and enroll is not None:
        raise click.UsageError("--require-blink does not go with --enroll.")
    if (gallery[1:] or where) and (verify is not None or enroll is not None):
        raise click.UsageError("--where and a second --gallery are only for identifying.")
    from biomux_client.sources import Pacer

    pacer = Pacer()
    source, recorded = _open(pacer if continuous else None, **sensors)
    shared: dict[str, Any] = {"gallery": gallery[0], "every_frame": recorded}
    deciding: dict[str, Any] = shared | {
        "continuous": continuous,
        "window_seconds": seconds,
        "require_blink": require_blink,
        "explain": explain,
    }
    succeeded, last_advice = False, ""
    with run.client() as client:
        events: Iterable[Any]
        if enroll is not None:
            events = client.stream_enroll(enroll, source if recorded else _first(seconds, source), **shared)
        elif verify is not None:
            events = client.stream_verify(
                verify, source, false_match_rate=rate, source_name=source_name, **deciding
            )
        else:
            deciding |= {"more_galleries": gallery[1:], "where": where, "each_face": each_face}
            events = client.stream_identify(
                source, false_positive_rate=rate, source_name=source_name, **deciding
            )
        for event in events:
            pacer.hear(event)
            if not isinstance(event, Interim):
                succeeded |= say_result(run, event)
            elif (
                advice := " ".join(h.reason for c in event.captures for h in c.hints)
            ) and advice != last_advice:
                click.echo(last_advice := advice, err=True)
    return succeeded


def _open(
    pacer: "Pacer | None",
    source: str | None,
    camera: str | None,
    microphone: bool,
    trait: str,
    no_audio: bool,
) -> tuple[Iterator[Capture], bool]:
    """The captures, and whether they come from a recording."""
    from biomux_client import sources

    live, audio = [], None if no_audio or microphone else "voice"
    if source and is_address(source):
        live.append(sources.network(source, video=trait, audio=audio, pacer=pacer))
    elif source:
        if camera or microphone:
            raise click.UsageError("A file can't be streamed together with a live sensor.")
        return sources.recording(source, video=trait, audio=audio), True
    if camera:
        live.append(sources.camera(int(camera) if camera.isdecimal() else camera, trait=trait, pacer=pacer))
    if microphone:
        live.append(sources.microphone(pacer=pacer))
    if not live:
        raise click.UsageError("Name a file, a camera's address, --camera or --microphone.")
    return sources.together(*live), False


def _first(seconds: float, source: Iterable[Capture]) -> Iterator[Capture]:
    start = None
    for capture in source:
        start = start or time.monotonic()
        if time.monotonic() - start > seconds:
            return
        yield capture
