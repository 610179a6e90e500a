"""A print as the bytes of `Template.features`, for Python and for compiled code."""

import struct

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.minutiae import Minutiae
from biomux_plugins.fingerprint.extraction.prints import Print
from biomux_plugins.fingerprint.matching.cylinders import WORDS, cylinders

# minutiae, field rows, field columns, true scale, depth, period, corner x and y, capture width and height
_HEADER = struct.Struct("<4H6f")
_HEADER_BYTES = _HEADER.size
_PLACE_STEPS = 8
SPACING_STEPS = 128
X, Y, COSINE, SINE, RELIABILITY, KIND = range(6)
"""The rows of the minutiae that `parts` gives."""
ANGLE, CLARITY, SPACING = range(3)
"""The planes of the field that `parts` gives."""
TURNS: Array = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)


def pack(finger: Print) -> bytes:
    places, angles, kinds, reliabilities = finger.minutiae
    corner, extent = finger.corner, finger.extent
    counts = (len(places), *finger.flow.shape, finger.true_scale)
    field = [_steps(np.angle(finger.flow)), np.abs(finger.flow) * 255, finger.spacing * SPACING_STEPS]
    sections = (
        _HEADER.pack(
            *counts, finger.depth, finger.period, corner.real, corner.imag, extent.real, extent.imag
        ),
        cylinders(finger).tobytes(),
        np.rint(np.array([places.real, places.imag]) * _PLACE_STEPS).astype("<i2").tobytes(),
        _bytes([_steps(angles), reliabilities * 255, kinds]),
        _bytes(field),
    )
    packed = b"".join(sections)
    return packed + bytes(-len(packed) % 8)  # so that the words stay aligned when templates are joined


def unpack(features: bytes) -> Print:
    *_, true_scale, depth, period, left, top, width, height = _HEADER.unpack_from(features)
    _, points, field = parts(np.frombuffer(features, np.uint8))
    x, y, cosine, sine, reliabilities, kinds = points.astype(float)
    minutiae = Minutiae(x + 1j * y, np.arctan2(sine, cosine), kinds.astype(int), reliabilities)
    flow, spacing = TURNS[field[ANGLE]] * (field[CLARITY] / 255), field[SPACING] / SPACING_STEPS
    return Print(
        minutiae, flow, spacing, period, bool(true_scale), complex(left, top), complex(width, height), depth
    )


def scale_of(features: bytes) -> tuple[int, float]:
    """`Print.true_scale` and `Print.period`, without unpacking the rest."""
    true_scale, _, period = _HEADER.unpack_from(features)[3:6]
    return true_scale, period


@njit(cache=True, nogil=True)
def parts(packed: Array) -> tuple[Array, Array, Array]:
    """The cylinders, the minutiae (float32) and the field (uint8) of packed bytes."""
    sizes = packed[:6].view(np.uint16)
    count, rows, columns = int(sizes[0]), int(sizes[1]), int(sizes[2])
    places_at = _HEADER_BYTES + 8 * WORDS * count
    traits_at, field_at = places_at + 4 * count, places_at + 7 * count
    field = packed[field_at : field_at + 3 * rows * columns].reshape(3, rows, columns)
    places = packed[places_at:traits_at].view(np.int16)
    points = np.empty((6, count), np.float32)
    for each in range(count):
        points[X, each], points[Y, each] = places[each] / _PLACE_STEPS, places[count + each] / _PLACE_STEPS
        heading = TURNS[packed[traits_at + each]]
        points[COSINE, each], points[SINE, each] = heading.real, heading.imag
        points[RELIABILITY, each] = packed[traits_at + count + each] / 255
        points[KIND, each] = packed[traits_at + 2 * count + each]
    return packed[_HEADER_BYTES:places_at].view(np.uint64).reshape(WORDS, count), points, field


@njit(cache=True, nogil=True)
def frame_of(packed: Array) -> Array:
    """The x and y of `Print.corner`, then of `Print.extent`."""
    return packed[_HEADER_BYTES - 16 : _HEADER_BYTES].view(np.float32)


@njit(cache=True, nogil=True)
def depth_of(packed: Array) -> float:
    """`Print.depth`."""
    return float(packed[8:12].view(np.float32)[0])


def _steps(angles: Array) -> Array:
    steps: Array = np.rint(angles * (256 / (2 * np.pi))) % 256
    return steps


def _bytes(rows: list[Array]) -> bytes:
    return np.rint(rows).clip(0, 255).astype(np.uint8).tobytes()
