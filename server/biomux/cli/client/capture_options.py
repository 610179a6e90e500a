"""The options that name capture files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from biomux.cli.common import F, dpi_option, options, trait_name
from biomux.media.folders import VIDEO_SUFFIXES
from biomux_client import Capture, captures

TRAITS = ("face", "voice", "fingerprint", "iris", "palmprint", "finger_vein", "finger_knuckle")


def capture_options() -> Callable[[F], F]:
    return options(
        *(
            click.option(f"--{trait.replace('_', '-')}", multiple=True, metavar="[POSITION=]FILE")
            for trait in TRAITS
        ),
        click.option(
            "--capture", multiple=True, metavar="TRAIT=[POSITION=]FILE", help="For a plugin's trait."
        ),
        click.option(
            "--record",
            multiple=True,
            metavar="FILE",
            help="An ANSI/NIST-ITL or ISO/IEC 19794 file, with all its views.",
        ),
        dpi_option,
        click.option(
            "--channel",
            type=click.IntRange(0, 255),
            help="The only audio channel to listen to; 0 is the left.",
        ),
    )


@dataclass(frozen=True)
class CaptureFile:
    trait: str
    path: Path
    position: str = ""
    dpi: float | None = None
    channel: int | None = None

    @property
    def is_film(self) -> bool:
        """The server reads a film's sound from the file, but its frames must be streamed."""
        return self.trait != "voice" and self.path.suffix.lower() in VIDEO_SUFFIXES

    def captures(self) -> Iterator[Capture]:
        if not self.is_film:
            yield captures.file(
                self.trait, self.path, position=self.position, dpi=self.dpi, channel=self.channel
            )
            return
        from biomux_client.sources import recording

        for frame in recording(self.path, video=self.trait, audio=None):
            frame.MergeFrom(Capture(position=self.position, dpi=self.dpi))
            yield frame


def take_capture_files(arguments: dict[str, Any]) -> list[CaptureFile]:
    """Removes the options of `capture_options` from a command's arguments. Films come last."""
    dpi, named = (
        arguments.pop("dpi"),
        [(trait, text) for trait in (*TRAITS, "record") for text in arguments.pop(trait)],
    )
    channel, files = arguments.pop("channel"), []
    for trait, text in named + [text.partition("=")[::2] for text in arguments.pop("capture")]:
        position, path = ("", text) if "=" not in text or Path(text).exists() else text.split("=", 1)
        if not (found := Path(path).expanduser()).exists() or found.is_dir():
            raise click.UsageError(f"There is no file {path!r}.")
        files.append(CaptureFile(trait_name(trait), found, position, dpi, channel))
    if not files:
        raise click.UsageError("Name at least one capture, such as --face picture.jpg.")
    return sorted(files, key=lambda file: file.is_film)


def send(
    files: list[CaptureFile], unary: Callable[..., Any], stream: Callable[..., Any], **settings: Any
) -> Any:
    """The result of a unary call or, if there is a film among the files, of a stream."""
    source = (capture for file in files for capture in file.captures())
    if not any(file.is_film for file in files):
        return unary(*source, **settings)
    *_, result = stream(source, every_frame=True, **settings)
    return result
