"""The faces on which closed eyes and coverings are fitted and measured.

`labels.csv` is model-labelled. It names the faces that show a state, among those that a check ranked highest.
"""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks import samples
from benchmarks.conditions.condition import half
from biomux.media.images import decode_image
from biomux.sdk import Array, Image, Template, Unusable
from biomux.sdk.stages import watching_stages
from biomux_plugins.face.alignment import similarity_transform

CLOSED_FRAMES = {
    "bbaf2n": (43, 44, 50, 51, 52, 53),
    "brbk7n": (21, 22),
    "lbax4n": (27, 28, 29, 30),
    "lbbc2a": (),
    "pwij3p": (35, 36, 48, 49, 50),
    "sbia1a": (),
    "sbwe5n": (24, 25),
}
"""Of one GRID clip for each talker, give or take a frame."""


class Face(NamedTuple):
    name: str
    """Its set, its person and its file."""
    capture: Image
    template: Template
    aligned: Array
    state: str

    @property
    def person(self) -> str:
        return self.name.split("/")[1]

    @property
    def transform(self) -> Array:
        assert self.capture.region
        return similarity_transform(self.capture.region.landmarks)


def face_in(name: str, rgb: Array) -> Face | None:
    extractor = samples.components().extractor("face")
    state = "mask" if "/mask_" in name else _labels().get(name, "")
    try:
        with watching_stages() as stages:
            capture = extractor.split(Image(rgb))[0]
            return Face(name, capture, extractor.extract(capture), stages["aligned"], state)
    except Unusable:
        return None


@cache
def photographs(name: str, *, fitting: bool) -> list[Face]:
    """The usable ones."""
    paths = [path for item in half("face", name, fitting=fitting) for path in item.files.values()]
    found = (
        face_in(f"{name}/{path.parent.name}/{path.name}", decode_image(path.read_bytes()).rgb)
        for path in paths
    )
    return [face for face in found if face]


def frames(clip: str) -> Iterator[Array]:
    with av.open(samples.DATA / "video" / "grid" / f"{clip}.mpg") as film:
        yield from (frame.to_ndarray(format="rgb24") for frame in film.decode(video=0))


def talkers(*, fitting: bool) -> list[str]:
    return list(CLOSED_FRAMES)[not fitting :: 2]


def blinks(*, fitting: bool) -> tuple[list[Face], list[Face]]:
    """GRID's closed eyes and its open ones. The two frames on either side of a blink are neither."""
    closed, opened = list[Face](), list[Face]()
    for clip in talkers(fitting=fitting):
        for number, rgb in enumerate(frames(clip)):
            distance = min((abs(number - each) for each in CLOSED_FRAMES[clip]), default=99)
            if distance not in (1, 2) and (face := face_in(f"grid/{clip}/{number}", rgb)):
                (opened if distance else closed).append(face)
    return closed, opened


@cache
def _labels() -> dict[str, str]:
    with (Path(__file__).parent / "labels.csv").open() as file:
        return {row["file"]: row["state"] for row in csv.DictReader(file)}
