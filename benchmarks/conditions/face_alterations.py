"""What strangers' face pictures can share. Sizes are in the pixels of the aligned 112 x 112 face."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from benchmarks import degrading, samples
from benchmarks.conditions.condition import Alteration
from biomux.media.images import decode_image
from biomux.sdk import Array, Image, Unusable
from biomux_plugins.face.alignment import similarity_transform

Random = np.random.Generator
Colour = tuple[int, int, int]
Change = Callable[[Array, Array, Random], Array]
"""Of RGB pixels, given the transform from them to the aligned face."""
Drawing = Callable[[Array], object]
"""Draws on an RGBA canvas, through `_at`."""

_ZOOM, _MARGIN = 3, 40


def altered(*changes: Change) -> Alteration:
    def alter(file: bytes, random: Random) -> bytes | Image:
        if (transform := _to_aligned(file)) is None:
            return file
        pixels = decode_image(file).rgb
        for change in changes:
            pixels = change(pixels, transform, random)
        return Image(np.ascontiguousarray(pixels))

    return alter


def turned(quarters: int) -> Change:
    return lambda pixels, *_: np.rot90(pixels, quarters)


def blurred(sigma: float) -> Change:
    return lambda pixels, transform, _: cv2.GaussianBlur(pixels, (0, 0), sigma / _scale(transform))


def smeared(length: float, degrees: float = 0) -> Change:
    def change(pixels: Array, transform: Array, _: Random) -> Array:
        side = round(length / _scale(transform)) | 1
        line = np.zeros((side, side), np.float32)
        line[side // 2] = 1
        kernel = cv2.warpAffine(line, cv2.getRotationMatrix2D((side // 2, side // 2), degrees, 1), line.shape)
        return cv2.filter2D(pixels, -1, kernel / kernel.sum())

    return change


def noisy(sigma: float) -> Change:
    return lambda pixels, _, random: degrading.gaussian_noise(pixels, random, sigma)


def pixelated(block: float, interpolation: int = cv2.INTER_NEAREST) -> Change:
    def change(pixels: Array, transform: Array, _: Random) -> Array:
        factor = _scale(transform) / block
        small = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, pixels.shape[1::-1], interpolation=interpolation)

    return change


def compressed(quality: int) -> Change:
    def change(pixels: Array, *_: object) -> Array:
        file = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return decode_image(file.tobytes()).rgb

    return change


def lit(gain: float | tuple[float, float, float], offset: float = 0) -> Change:
    return lambda pixels, *_: (pixels * np.asarray(gain) + offset).clip(0, 255).astype(np.uint8)


def grey(pixels: Array, *_: object) -> Array:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def stretched(factor: float) -> Change:
    return lambda pixels, *_: cv2.resize(pixels, None, fx=factor, fy=1)


def striped(period: float, depth: float, degrees: float = 0) -> Change:
    def change(pixels: Array, transform: Array, _: Random) -> Array:
        down, across = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        along = down * np.cos(np.radians(degrees)) + across * np.sin(np.radians(degrees))
        wave = np.sin(2 * np.pi * along * _scale(transform) / period)
        banded: Array = (pixels * (1 + depth * wave)[..., None]).clip(0, 255).astype(np.uint8)
        return banded

    return change


def worn(drawing: Drawing) -> Change:
    """The drawing follows the face, and takes on some of its light."""
    canvas = np.zeros(((112 + 2 * _MARGIN) * _ZOOM,) * 2 + (4,), np.uint8)
    drawing(canvas)
    canvas = cv2.GaussianBlur(canvas, (0, 0), _ZOOM / 2)

    def change(pixels: Array, transform: Array, random: Random) -> Array:
        to_canvas = (transform + np.array([[0, 0, _MARGIN]] * 2)) * _ZOOM
        to_canvas[:, 2] += random.normal(0, _ZOOM, 2)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        layer = cv2.warpAffine(canvas, to_canvas, pixels.shape[1::-1], flags=flags).astype(np.float32)
        opacity, light = layer[..., 3:] / 255, random.uniform(0.8, 1)
        blended: Array = (pixels * (1 - opacity) + layer[..., :3] * opacity * light).astype(np.uint8)
        return blended

    return change


def cage(colour: Colour, spacing: int = 15) -> Drawing:
    """A helmet's bars."""

    def draw(canvas: Array) -> None:
        for at in range(20, 100, spacing):
            bars = [_at((at, 62), (at, 120)), _at((10, at + 45), (102, at + 45))]
            cv2.polylines(canvas, bars, False, (*colour, 255), 6)

    return draw


def beard(shades: tuple[int, int], seed: int = 0) -> Drawing:
    def draw(canvas: Array) -> None:
        random = np.random.default_rng(seed)
        for _ in range(1500):
            x, y = random.uniform(20, 92), random.uniform(78, 120)
            if abs(x - 56) > 14 or not 86 < y < 97:
                hair = _at((x, y), (x + random.normal(0, 2), y + 5))
                cv2.polylines(canvas, [hair], False, (*[int(random.uniform(*shades))] * 3, 255), 2)

    return draw


def eye_patch(colour: Colour) -> Drawing:
    def draw(canvas: Array) -> None:
        cv2.circle(canvas, _at((38, 52))[0].tolist(), 36, (*colour, 255), -1)
        cv2.polylines(canvas, [_at((8, 62), (100, 25))], False, (*colour, 255), 6)

    return draw


def mask(colour: Colour, top: float = 62, pleats: int = 3, pattern: int = 0) -> Drawing:
    outline = [(56, top), (76, top + 6), (100, top + 6), (96, 98), (78, 120), (56, 126)]

    def draw(canvas: Array) -> None:
        cv2.fillPoly(canvas, [_at(*outline, *((112 - x, y) for x, y in outline[::-1]))], (*colour, 255))
        for row in np.linspace(top + 16, 108, pleats):
            shade = (*(0.75 * value for value in colour), 255)
            cv2.polylines(canvas, [_at((24, row - 3), (56, row + 2), (88, row - 3))], False, shade, _ZOOM)
        random = np.random.default_rng(pattern)
        for _ in range(30 * bool(pattern)):
            (spot,) = _at((random.uniform(26, 86), random.uniform(top + 12, 112)))
            cv2.circle(canvas, spot.tolist(), 3 * _ZOOM, (*random.integers(256, size=3).tolist(), 255), -1)

    return draw


def glasses(lens: Colour, opacity: int, size: tuple[float, float] = (15, 11), rim: int = 2) -> Drawing:
    def draw(canvas: Array) -> None:
        black, axes = (15, 15, 15, 255), [round(_ZOOM * side) for side in size]
        cv2.polylines(canvas, [_at((10, 47), (24, 49)), _at((88, 49), (102, 47))], False, black, rim * _ZOOM)
        cv2.polylines(canvas, [_at((50, 49), (62, 49))], False, black, rim * _ZOOM)
        for centre in _at((37, 53), (75, 53)).tolist():
            cv2.ellipse(canvas, centre, axes, 0, 0, 360, (*lens, opacity), -1)
            cv2.ellipse(canvas, centre, axes, 0, 0, 360, black, rim * _ZOOM)

    return draw


def band(colour: Colour, left: float, top: float, right: float, bottom: float, opacity: int = 255) -> Drawing:
    """A hat, a scarf, a hand or a censor's bar."""
    corners = _at((left, top), (right, top), (right, bottom), (left, bottom))
    return lambda canvas: cv2.fillPoly(canvas, [corners], (*colour, opacity))


def hood(colour: Colour, opening: tuple[float, float] = (36, 44)) -> Drawing:
    def draw(canvas: Array) -> None:
        (centre,) = _at((56, 68)).tolist()
        cv2.ellipse(canvas, centre, (66 * _ZOOM, 88 * _ZOOM), 0, 0, 360, (*colour, 255), -1)
        cv2.ellipse(canvas, centre, [round(_ZOOM * side) for side in opening], 0, 0, 360, (0, 0, 0, 0), -1)

    return draw


def specks(colour: Colour, count: int, seed: int) -> Drawing:
    def draw(canvas: Array) -> None:
        random = np.random.default_rng(seed)
        for _ in range(count):
            (start,) = _at((random.uniform(0, 112), random.uniform(0, 112)))
            end = start + random.normal(0, 4 * _ZOOM, 2).astype(int)
            cv2.line(canvas, start.tolist(), end.tolist(), (*colour, 170), int(random.integers(2, 8)))

    return draw


def paint(colour: Colour, opacity: int, marks: int = 0, seed: int = 0, *, holes: bool = True) -> Drawing:
    """Over the whole face, as a balaclava, a sheet mask or make-up. Without holes, eyes and a mouth are drawn on."""

    def draw(canvas: Array) -> None:
        random = np.random.default_rng(seed)

        def oval(
            x: float, y: float, across: float, down: float, ink: tuple[int, ...], width: int = -1
        ) -> None:
            cv2.ellipse(
                canvas,
                _at((x, y))[0].tolist(),
                (round(across * _ZOOM), round(down * _ZOOM)),
                0,
                0,
                360,
                ink,
                width,
            )

        across, down = random.uniform((42, 54), (54, 68))
        oval(56, 62, across, down, (*colour, opacity))
        for _ in range(marks):
            ink, width = (
                (*random.integers(256, size=3).tolist(), 230),
                int(random.choice([-1, 2 * _ZOOM, 4 * _ZOOM])),
            )
            x, y = [(56, 72), (56, 92), (38, 52), (30, 76), (56, 40)][random.integers(5)]
            size = random.uniform(5, (28, 18))
            for side in {x, 112 - x}:
                oval(side, y, size[0], size[1], ink, width)
        eye, mouth = random.uniform((8, 4), (14, 9)), random.uniform((12, 3), (22, 10))
        oval(
            56,
            92,
            mouth[0],
            mouth[1],
            (0, 0, 0, 0) if holes else (170, 60, 60, 255),
            -1 if holes else 3 * _ZOOM,
        )
        for x in (38, 74):
            oval(x, 52, eye[0], eye[1], (0, 0, 0, 0) if holes else (250, 250, 250, 255))
            if not holes:
                oval(x, 52, 4, 4, (30, 25, 25, 255))
                oval(x, 38, 10, 1, (50, 30, 30, 255))
        if not holes:
            oval(56, 73, 7, 2, (150, 100, 80, 255))

    return draw


def watermark(text: str, opacity: int) -> Drawing:
    def draw(canvas: Array) -> None:
        for start in _at((-5, 45), (5, 75), (-5, 105)).tolist():
            cv2.putText(
                canvas, text, start, cv2.FONT_HERSHEY_SIMPLEX, 0.7 * _ZOOM, (255, 255, 255, opacity), 5
            )

    return draw


def _at(*points: tuple[float, float]) -> Array:
    placed: Array = ((np.array(points) + _MARGIN) * _ZOOM).round().astype(np.int32)
    return placed


def _scale(transform: Array) -> float:
    return float(np.hypot(*transform[0, :2]))


@lru_cache(maxsize=8192)
def _to_aligned(file: bytes) -> Array | None:
    try:
        region = samples.components().extractor("face").split(decode_image(file))[0].region
    except Unusable:
        return None
    return similarity_transform(region.landmarks)
