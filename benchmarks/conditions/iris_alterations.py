"""What two strangers' eyes can share. Some of it stays with the camera, and some moves with the eye."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.conditions.condition import Alteration
from benchmarks.conditions.sensor_dirt import pixels
from benchmarks.degrading import Random
from biomux.sdk import Array, Image
from biomux_plugins.iris.limbus import limbus_outline
from biomux_plugins.iris.pupil import darkest_disc, pupil_outline

_LENS_SIDE = 256


class Design(NamedTuple):
    """What is printed on a lens."""

    seed: int = 0
    grain: float = 2
    stretch: float = 1
    """Above 1, the blots become streaks that point at the pupil, as an iris's own fibres do."""
    two_toned: bool = True


_BLOTS = Design()


def photographed(change: Callable[[Array, Random], Array]) -> Alteration:
    return lambda file, random: Image(change(pixels(file), random))


def centred(grey: Array, random: Random) -> Array:
    """As a camera with an eyepiece sees it: every pupil within a few pixels of one place."""
    disc = darkest_disc(grey)
    assert disc
    shift = np.rint(np.divide(grey.shape[::-1], 2) - disc[:2] + random.normal(0, 2, 2))
    return cv2.warpAffine(
        grey, np.column_stack([np.eye(2), shift]), grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )


def patterned_lens(
    grey: Array, random: Random, opacity: float, opening: float = 0.55, design: Design = _BLOTS
) -> Array:
    """A printed ring, clear inside `opening` iris radii. Each wearer's lies a little differently.

    Ink of a negative opacity is lighter than the iris.
    """
    places = (_places(grey)[0] - complex(*random.normal(0, 0.015, 2))) * np.exp(1j * random.normal(0, 0.2))
    on_lens = ((places + 1 + 1j) * _LENS_SIDE / 2).astype(np.complex64)
    ink = cv2.remap(_ink(design), on_lens.real.copy(), on_lens.imag.copy(), cv2.INTER_LINEAR)
    between_lids = (places.imag > -0.7 + 0.3 * places.real**2) & (places.imag < 0.9 - 0.3 * places.real**2)
    return _bytes(
        grey * (1 - opacity * ink * between_lids * (np.abs(places) > opening) * (np.abs(places) < 1))
    )


def ring_of_lights(grey: Array, _: Random, brightness: float) -> Array:
    """Reflections of twelve lamps, on the iris instead of in the pupil."""
    places = _places(grey)[0]
    lamps = 0.62 * np.exp(2j * np.pi * np.arange(12) / 12)
    return _bytes(grey + brightness * np.exp(-((np.abs(places[..., None] - lamps).min(axis=-1) / 0.04) ** 2)))


def reflected_window(grey: Array, _: Random, brightness: float) -> Array:
    """The panes of a window, mirrored on one side of the cornea."""
    places = _places(grey)[0]
    panes = (np.abs(places - (0.55 + 0.2j)) < 0.4) & (places.real % 0.14 < 0.1) & (places.imag % 0.2 < 0.15)
    return _bytes(grey + brightness * cv2.GaussianBlur(panes.astype(np.float32), (0, 0), 1))


def spectacles(grey: Array, random: Random) -> Array:
    """A dark rim with a bright edge crosses the lower iris."""
    places = _places(grey)[0]
    below = places.imag + 0.15 * places.real**2 - random.normal(0.7, 0.03)
    return _bytes(grey * (1 - 0.6 * (np.abs(below) < 0.07)) + 50 * (np.abs(below + 0.09) < 0.02))


def heavy_lids(grey: Array, random: Random, opening: float) -> Array:
    """Skin covers all but a slit that is `opening` iris diameters high."""
    places = _places(grey)[0]
    beyond = np.abs(places.imag - random.normal(0.1, 0.03)) - opening * (1 - 0.25 * places.real**2)
    skin = np.percentile(grey, 85) * (1 - 0.5 * np.exp(-((beyond / 0.03) ** 2)))
    return _bytes(cv2.GaussianBlur(np.where(beyond > 0, skin, grey), (0, 0), 0.5))


def dilated(grey: Array, _: Random, ratio: float) -> Array:
    """The pupil takes `ratio` of the iris's diameter."""
    places, radius, own_ratio = _places(grey)
    outwards = np.interp(np.abs(places), [0, ratio, 1, 9], [0, own_ratio, 1, 9]) - np.abs(places)
    down, across = np.indices(grey.shape)
    source = (across + 1j * down + radius * outwards * np.exp(1j * np.angle(places))).astype(np.complex64)
    return cv2.remap(grey, source.real.copy(), source.imag.copy(), cv2.INTER_LINEAR)


def interlaced(grey: Array, _: Random) -> Array:
    """The eye moved between the two fields, and one is darker."""
    combed = grey.copy()
    combed[::2] = np.roll(grey[::2], 3, axis=1) * 0.92
    return combed


def scaled(grey: Array, scale: float) -> Array:
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def with_gamma(grey: Array, _: Random, gamma: float) -> Array:
    """Above 1, the texture is bolder, as on another camera or in a paler eye. The middle grey stays."""
    middle = np.median(grey)
    return _bytes(middle * (grey / middle) ** gamma)


def dilation(grey: Array) -> float:
    return _places(grey)[2]


def _places(grey: Array) -> tuple[Array, float, float]:
    """Each pixel as x + iy in iris radii from the pupil's centre; that radius; and the pupil's share of it."""
    disc = darkest_disc(grey)
    assert disc
    pupil = pupil_outline(grey, disc)
    radius = limbus_outline(grey, pupil).radius
    down, across = np.indices(grey.shape, np.float32)
    places = np.asarray(across - pupil.x + 1j * (down - pupil.y)) / radius
    return places, radius, pupil.radius / radius


@lru_cache(maxsize=16)
def _ink(design: Design) -> Array:
    noise = np.random.default_rng(design.seed).normal(size=(_LENS_SIDE, _LENS_SIDE))
    shades = cv2.GaussianBlur(noise, (0, 0), design.grain * design.stretch, sigmaY=design.grain)
    if design.stretch > 1:
        middle, unrolled = _LENS_SIDE / 2, cv2.resize(shades, None, fx=1, fy=2)
        shades = cv2.warpPolar(
            unrolled, noise.shape, (middle, middle), middle, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
        )
    ink = shades > 0 if design.two_toned else (0.5 + shades / (4 * shades.std())).clip(0, 1)
    return cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 1)


def _bytes(values: Array) -> Array:
    rounded: Array = np.rint(values).clip(0, 255).astype(np.uint8)
    return rounded
