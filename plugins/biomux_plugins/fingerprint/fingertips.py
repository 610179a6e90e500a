"""Finds the fingertips in a picture of several fingers. Places are complex, in millimetres, with y down."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from biomux.sdk import Array, show
from biomux_plugins.fingerprint.extraction.resolution import resized
from biomux_plugins.fingerprint.extraction.ridges import blur

CELL = 0.5
UP = -1j
_PIXELS_A_CELL = 5
_FAINTEST, _LEAST_DEPTH = 0.16, 8.0
"""Of a ridge: as a share of the picture's deep ones, and in grey levels."""
_LEAST_COVER = 0.7
_LARGEST_BLOT, _LARGEST_PALE_HOLE = 80.0, 6.0
_LEAST_RADIUS = 3.0
"""Of a disc inside a finger. Writing and ruled lines are thinner."""
_WAIST, _WAIST_REACH = 0.85, 6.0
_THINNEST_LOBE = 0.6
"""As a share of its patch's width. A thinner one is the edge of another print."""
_LEAST_AREA = 55.0
_LEAST_COHERENCE, _CLEAR_COHERENCE, _FAINT = 0.25, 0.42, 0.4
"""The grain of paper is both unclear and, as a share of the strongest patch, faint."""
_LEAST_WIDTH_AT_EDGE = 9.0
_IN_LINE, _SPLAY = 7.0, 0.12
"""How far to the side a finger's next joint may lie: a distance, and a share of how far below it is."""
_CORRECTIONS = np.radians(np.arange(-88, 92, 4))
_WORTHWHILE = 0.92
"""A correction must narrow the fingers to this share."""
_TIP_LENGTH = 28.0


@dataclass(frozen=True, eq=False)
class Patch:
    """A piece of skin, by its cells."""

    places: Array
    flow: Array
    """Twice the ridges' direction as the angle, and their coherence as the length."""

    @cached_property
    def centre(self) -> complex:
        return complex(self.places.mean())

    @property
    def area(self) -> float:
        return len(self.places) * CELL**2

    @property
    def coherence(self) -> float:
        return float(np.abs(self.flow).mean())

    def height(self, up: complex) -> float:
        return float((self.places / up).real.max())

    def width(self, up: complex) -> float:
        return float(np.ptp((self.places / up).imag))

    def arching(self, up: complex) -> float:
        """From -1 to 1, how the ridges of the top third fall away to both sides, as over a fingertip."""
        local = (self.places - self.centre) / up
        top = local.real > local.real.max() / 3
        slopes = -(self.flow[top] / up**2).imag
        right = local.imag[top] > np.median(local.imag[top])
        return float(np.mean(np.where(right, slopes, -slopes)))


def skin_patches(grey: Array, pixels_a_mm: float) -> list[Patch]:
    """The ridged areas, parted where they narrow."""
    small = resized(grey, _PIXELS_A_CELL / CELL / pixels_a_mm)
    if min(small.shape) < 2 * _LEAST_RADIUS / CELL * _PIXELS_A_CELL:
        return []
    labels = _parted(_skin(small))
    show("fingers", labels)
    flow, power = _flow(small)
    found = []
    for rows, columns in ndimage.value_indices(labels, ignore_value=0).values():
        patch = Patch((columns + 0.5 + 1j * (rows + 0.5)) * CELL, flow[rows, columns])
        sliver = _is_sliver(rows, labels.shape[0]) or _is_sliver(columns, labels.shape[1])
        if patch.area >= _LEAST_AREA and patch.coherence > _LEAST_COHERENCE and not sliver:
            found.append((patch, np.sqrt(np.median(np.abs(patch.flow) * power[rows, columns]))))
    strongest = max((strength for _, strength in found), default=0)
    return [
        patch
        for patch, strength in found
        if patch.coherence > _CLEAR_COHERENCE or strength > _FAINT * strongest
    ]


def finger_direction(patches: list[Patch]) -> complex:
    """The fingers' long axis, by its end that is nearer the picture's top."""
    doubled = sum(np.sum((each.places - each.centre) ** 2) / each.area for each in patches)
    rough = complex(np.exp(0.5j * np.angle(doubled)))
    # Round joints have no long axis, but those of one finger lie in line.
    readings = {axis: _fingers(patches, axis) for axis in rough * np.exp(1j * _CORRECTIONS)}
    widths = {axis: _total_width(fingers, axis) for axis, fingers in readings.items() if len(fingers) == 4}
    widths[rough] = _WORTHWHILE * _total_width(_fingers(patches, rough), rough)
    axis = complex(min(widths, key=widths.__getitem__))
    return axis if axis.imag < 0 else -axis


def fingertips(patches: list[Patch], up: complex) -> list[Patch]:
    """From left to right, the last joint of each finger."""
    return sorted((_tip(each, up) for each in _fingers(patches, up)), key=lambda tip: (tip.centre / up).imag)


def _fingers(patches: list[Patch], up: complex) -> list[list[Patch]]:
    """Each finger's patches, from its tip down."""
    fingers: list[list[Patch]] = []
    for patch in sorted(patches, key=lambda each: -(each.centre / up).real):
        offsets = [(finger[-1].centre - patch.centre) / up for finger in fingers]
        strays = [abs(offset.imag) - _SPLAY * offset.real for offset in offsets]
        if min(strays, default=np.inf) < _IN_LINE:
            fingers[np.argmin(strays)].append(patch)
        else:
            fingers.append([patch])
    return fingers


def _total_width(fingers: list[list[Patch]], up: complex) -> float:
    return sum(_joined(each).width(up) for each in fingers)


def _joined(parts: list[Patch]) -> Patch:
    return Patch(
        np.concatenate([each.places for each in parts]), np.concatenate([each.flow for each in parts])
    )


def _tip(joints: list[Patch], up: complex) -> Patch:
    """The first patch, and those after it that mostly lie within a fingertip's length."""
    lowest = joints[0].height(up) - _TIP_LENGTH
    parts = [joints[0], *(each for each in joints[1:] if (each.centre / up).real > lowest + _TIP_LENGTH / 4)]
    tip = _joined(parts)
    kept = (tip.places / up).real > lowest
    return Patch(tip.places[kept], tip.flow[kept])


def _is_sliver(cells: Array, side: int) -> bool:
    """A card's box often holds the edge of the print in the next box."""
    return bool((cells.min() == 0 or cells.max() == side - 1) and np.ptp(cells) * CELL < _LEAST_WIDTH_AT_EDGE)


def _skin(grey: Array) -> Array:
    """By cell, whether dark lines lie as close together as ridges do."""
    ridge_wide = _disc(3)
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, ridge_wide)
    lines = depth > max(_FAINTEST * float(np.quantile(depth[::3, ::3], 0.98)), _LEAST_DEPTH)
    cover = _by_cell(cv2.morphologyEx(lines.astype(np.uint8), cv2.MORPH_CLOSE, ridge_wide))
    skin: Array = blur(cover, 0.8) > _LEAST_COVER
    if not skin.any():
        return skin.astype(np.uint8)
    gaps, _ = ndimage.label(~skin)
    cells, shade = np.bincount(gaps.ravel()), _by_cell(grey)
    dark = np.bincount(gaps.ravel(), shade.ravel()) < cells * shade[skin].mean()
    # A pale hole may be the gap between two fingers that touch.
    skin |= (cells * CELL**2 < np.where(dark, _LARGEST_BLOT, _LARGEST_PALE_HOLE))[gaps]
    return cv2.morphologyEx(skin.astype(np.uint8), cv2.MORPH_OPEN, _disc(round(_LEAST_RADIUS / CELL)))


def _parted(skin: Array) -> Array:
    """By cell, the number of its patch, or 0."""
    inset = ndimage.distance_transform_edt(np.pad(skin, 1))[1:-1, 1:-1].astype(np.float32)
    widest_nearby = cv2.dilate(inset, _disc(round(_WAIST_REACH / CELL)))
    cores, _ = ndimage.label((inset > _WAIST * widest_nearby) & (skin > 0), np.ones((3, 3)))
    # Flooding from the cores never crosses a gap, as giving each cell to the nearest core would.
    labels = cores.astype(np.float32)
    for level in np.arange(inset.max(), -_WAIST_REACH, -0.5):
        grown = cv2.dilate(labels, _disc(1))
        labels = np.where((labels == 0) & (inset > max(level, 0)), grown, labels)
    parted: Array = labels.astype(int)
    for number, box in enumerate(ndimage.find_objects(parted), 1):
        patch = parted[box] == number
        disc = _disc(int(_THINNEST_LOBE * inset[box][patch].max()))
        body = cv2.morphologyEx(np.pad(patch, 1).astype(np.uint8), cv2.MORPH_OPEN, disc)[1:-1, 1:-1]
        parted[box][patch & (body == 0)] = 0
    return parted


def _flow(grey: Array) -> tuple[Array, Array]:
    """By cell, the ridges' flow and the power of their gradient."""
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    across_power, down_power, product = map(_by_cell, (across * across, down * down, across * down))
    power = blur(across_power + down_power, 1.5) + 1
    return blur(down_power - across_power - 2j * product, 1.5) / power, power


def _by_cell(values: Array) -> Array:
    zoom = 1 / _PIXELS_A_CELL
    return cv2.resize(values.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
