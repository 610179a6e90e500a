"""What a dirty or faulty sensor adds to every picture it takes.

Each alteration takes a grey or RGB uint8 array and a strength: about 0.3 is mild, 1 is plain to see and 2 is heavy.
Pictures of one size get the same dirt. Another `sensor` number gives other dirt of the same kind.
"""

import io
from collections.abc import Callable

import cv2
import numpy as np
import PIL.Image

from benchmarks.conditions.condition import Alteration
from biomux.sdk import Array, Image

Dirt = Callable[[Array, float], Array]


def dust(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Soft dark specks."""
    random, specks, side = _canvas(picture, sensor)
    for _ in range(round(120 * strength)):
        radius = max(round(side * random.uniform(0.005, 0.018)), 1)
        cv2.circle(specks, _point(random, specks), radius, random.uniform(0.4, 1), cv2.FILLED)
    return _lit(picture, gain=1 - min(0.1 + 0.15 * strength, 0.8) * _blur(specks, side / 160))


def scratches(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Thin straight lines, bright and dark."""
    random, lines, side = _canvas(picture, sensor)
    for _ in range(round(8 + 22 * strength)):
        depth = random.choice([-1, 1]) * random.uniform(0.5, 1)
        cv2.line(lines, _point(random, lines), _point(random, lines), depth, max(round(side / 200), 1))
    return _lit(picture, gain=1 + (0.05 + 0.15 * strength) * _blur(lines, side / 250))


def hairs(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Dark curved fibres."""
    random, fibres, side = _canvas(picture, sensor)
    for _ in range(round(2 + 8 * strength)):
        angles = random.uniform(0, 2 * np.pi) + np.cumsum(random.normal(0, 0.2, 30))
        steps = side / 40 * np.column_stack([np.cos(angles), np.sin(angles)])
        curve = (_point(random, fibres) + np.cumsum(steps, axis=0)).astype(np.int32)
        cv2.polylines(fibres, [curve], False, 1, max(round(side / 150), 1))
    return _lit(picture, gain=1 - min(0.15 + 0.2 * strength, 0.9) * _blur(fibres, side / 200))


def smudges(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Greasy patches that blur and streak what lies behind them."""
    random, canvas, side = _canvas(picture, sensor)
    cover = np.clip(_noise(random, canvas, side / 10) + strength - 0.7, 0, 1)
    streaks = cv2.GaussianBlur(_noise(random, canvas, 0), (0, 0), sigmaX=side / 20, sigmaY=side / 80)
    smeared = _blur(picture.astype(np.float32), side / 60) - picture
    gain = 1 + 0.04 * strength * cover * streaks / streaks.std()
    return _lit(picture + 0.7 * _like(picture, cover) * smeared, gain=gain)


def pixel_noise(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Each pixel has an offset of its own."""
    random, canvas, _ = _canvas(picture, sensor)
    return _lit(picture, offset=6 * strength * _noise(random, canvas, 0))


def row_and_column_noise(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    random, canvas, _ = _canvas(picture, sensor)
    rows, columns = (2.5 * strength * random.standard_normal((size,)) for size in canvas.shape)
    return _lit(picture, offset=rows[:, None] + columns)


def blotchy_noise(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Uneven sensitivity, in blotches about as wide as a crease."""
    random, canvas, side = _canvas(picture, sensor)
    return _lit(picture, gain=1 + 0.03 * strength * _noise(random, canvas, side / 90))


def dead_pixels(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Stuck at black or at white."""
    random, canvas, _ = _canvas(picture, sensor)
    stuck = random.random(canvas.shape) < 0.005 * strength
    return _lit(picture, gain=1.0 - stuck, offset=stuck * random.choice([0, 255], canvas.shape))


def stripes(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Regular bands, as from flickering light or electrical interference."""
    random, canvas, side = _canvas(picture, sensor)
    y, x = np.indices(canvas.shape)
    angle, period = random.uniform(0, np.pi), side * random.uniform(0.05, 0.1)
    wave = np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)
    return _lit(picture, gain=1 + 0.04 * strength * wave)


def jpeg_blocks(picture: Array, strength: float = 1) -> Array:
    """JPEG quality 50 at strength 0.3, 15 at 1, and 8 at 2."""
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=min(round(15 / strength), 95))
    return np.array(PIL.Image.open(file))


def watermark(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Rows of pale text."""
    _, text, side = _canvas(picture, sensor)
    letters = np.zeros(text.shape, np.uint8)
    for row, y in enumerate(np.arange(0.2, 1, 0.24) * len(text)):
        words = f"SCAN {sensor + 17 * row:02} DEMO COPY"[row:] * 2
        cv2.putText(letters, words, (2, int(y)), cv2.FONT_HERSHEY_SIMPLEX, side / 220, 255, round(side / 100))
    opacity = 0.1 * strength * _blur(letters / 255, 0.6)
    return _lit(picture, gain=1 - opacity, offset=255 * opacity)


def residue(picture: Array, strength: float, earlier: Array) -> Array:
    """The detail of an `earlier` capture, which at strength 1 is as deep as it was there."""
    grey = earlier if earlier.ndim == 2 else cv2.cvtColor(earlier, cv2.COLOR_RGB2GRAY)
    light = np.log(cv2.resize(grey, picture.shape[1::-1]).astype(np.float32) + 10)
    detail = np.clip(light - _blur(light, np.sqrt(light.size) / 30), -0.15, 0.15)
    return _lit(picture, gain=np.exp(strength * detail))


def glare(picture: Array, strength: float = 1, sensor: int = 0) -> Array:
    """Reflections of a few lamps."""
    random, spots, side = _canvas(picture, sensor)
    for _ in range(4):
        axes = (side * np.sqrt(strength) * random.uniform(0.04, 0.14, 2)).astype(int).tolist()
        cv2.ellipse(spots, _point(random, spots), axes, random.uniform(0, 180), 0, 360, 1, cv2.FILLED)
    return _lit(picture, offset=120 * strength * _blur(spots, side / 30))


def vignetting(picture: Array, strength: float = 1) -> Array:
    """The corners get half the light at strength 1."""
    y, x = (np.linspace(-1, 1, size) for size in picture.shape[:2])
    return _lit(picture, gain=0.5 ** (strength * (y[:, None] ** 2 + x**2) / 2))


KINDS: dict[str, Dirt] = {
    dirt.__name__.replace("_", " "): dirt
    for dirt in (
        *(dust, scratches, hairs, smudges, pixel_noise, row_and_column_noise, blotchy_noise),
        *(dead_pixels, stripes, jpeg_blocks, watermark, glare, vignetting),
    )
}


def pixels(file: bytes) -> Array:
    picture = PIL.Image.open(io.BytesIO(file))
    return np.array(picture.convert("L" if picture.mode == "L" else "RGB"))


def on_sensor(dirt: Dirt, strength: float) -> Alteration:
    """For a `Condition`. The file's resolution is lost."""
    return lambda file, _: Image(dirt(pixels(file), strength))


def moved(dirt: Dirt, strength: float, reach: float, degrees: float = 0) -> Alteration:
    """The dirt lies elsewhere in each picture, by up to `reach` of its side and `degrees` either way."""

    def alter(file: bytes, random: np.random.Generator) -> Image:
        picture = pixels(file)
        size = picture.shape[1::-1]
        move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.uniform(-degrees, degrees), 1)
        move[:, 2] += random.uniform(-reach, reach, 2) * np.sqrt(np.prod(size))
        on_glass = cv2.warpAffine(picture, move, size, borderMode=cv2.BORDER_WRAP)
        layer = dirt(on_glass, strength) - on_glass.astype(np.float32)
        back = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return Image(
            _lit(picture + cv2.warpAffine(layer, move, size, flags=back, borderMode=cv2.BORDER_WRAP))
        )

    return alter


def recropped(dirt: Dirt, strength: float, kept: float = 0.9) -> Alteration:
    """The sensor's software keeps this share of each side, at another place each time."""

    def alter(file: bytes, random: np.random.Generator) -> Image:
        picture = dirt(pixels(file), strength)
        height, width = (round(kept * side) for side in picture.shape[:2])
        top, left = random.integers(len(picture) - height + 1), random.integers(picture.shape[1] - width + 1)
        return Image(picture[top : top + height, left : left + width].copy())

    return alter


def resaved(dirt: Dirt, strength: float) -> Alteration:
    """Each file is then resized, and saved as JPEG, in a way of its own."""

    def alter(file: bytes, random: np.random.Generator) -> bytes:
        picture, scale = PIL.Image.fromarray(dirt(pixels(file), strength)), random.uniform(0.75, 1.5)
        saved = io.BytesIO()
        picture = picture.resize((round(scale * picture.width), round(scale * picture.height)))
        picture.save(saved, "JPEG", quality=int(random.integers(60, 95)))
        return saved.getvalue()

    return alter


def _canvas(picture: Array, sensor: int) -> tuple[np.random.Generator, Array, float]:
    """The sensor's generator, an empty layer, and the length that sizes scale with."""
    layer = np.zeros(picture.shape[:2], np.float32)
    return np.random.default_rng(sensor), layer, float(np.sqrt(layer.size))


def _point(random: np.random.Generator, layer: Array) -> tuple[int, int]:
    return int(random.integers(layer.shape[1])), int(random.integers(layer.shape[0]))


def _noise(random: np.random.Generator, layer: Array, sigma: float) -> Array:
    white = random.standard_normal(layer.shape, np.float32)
    noise = _blur(white, sigma) if sigma else white
    scaled: Array = noise / noise.std()
    return scaled


def _blur(layer: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(layer, (0, 0), sigma)


def _like(picture: Array, layer: Array | float) -> Array:
    return np.asarray(layer)[..., None] if picture.ndim == 3 else np.asarray(layer)


def _lit(picture: Array, gain: Array | float = 1.0, offset: Array | float = 0.0) -> Array:
    light: Array = picture * _like(picture, gain) + _like(picture, offset)
    return light.round().clip(0, 255).astype(np.uint8)
