"""Finger minutiae records of ISO/IEC 19794-2:2005 and ANSI INCITS 378-2004.

The two differ only in their headers and in the unit of an angle.
"""

import struct

import numpy as np

from biomux.sdk import Array, InvalidRequest, Unusable
from biomux_plugins.fingerprint.extraction.minutiae import BIFURCATION, Minutiae
from biomux_plugins.fingerprint.extraction.prints import Print, print_of_minutiae
from biomux_plugins.fingerprint.extraction.resolution import STANDARD_DPI
from biomux_plugins.fingerprint.extraction.screening import require_minutiae

ISO, ANSI = "iso-19794-2", "ansi-378"
MAGIC = b"FMR\0"
_VERSION = b" 20\0"
_ANGLE_STEPS = {ISO: 256, ANSI: 180}
# Magic, version, length, (product and) equipment, width, height, pixels a cm across and down, views.
_HEADERS = {ISO: struct.Struct(">4s4sI2x4HBx"), ANSI: struct.Struct(">4s4sH6x4HBx")}
_LONG_ANSI_HEADER = struct.Struct(">4s4s2xI6x4HBx")
_VIEW = struct.Struct(">BxBB")  # position, (impression type,) quality, minutiae
_OWNER, _OWNER_OFFSET = 0x0103, 10
"""CBEFF's code for a vendor that isn't registered. ANSI forbids 0."""
_DIGITS = ("thumb", "index", "middle", "ring", "little")
_POSITIONS = ("", *(f"{hand}-{digit}" for hand in ("right", "left") for digit in _DIGITS))
_EXTENSION = struct.Struct(">H")
_MINUTIA = np.dtype([("x", ">u2"), ("y", ">u2"), ("angle", "u1"), ("quality", "u1")])
_PLACE_BITS = 14
_PLACE_MASK = (1 << _PLACE_BITS) - 1
_PIXELS_A_CM = round(STANDARD_DPI / 2.54)
_LEAST_PIXELS_A_CM = 50
_WIDEST_PRINT = 6 * _PIXELS_A_CM
_UNSTATED_RELIABILITY = 0.6


def decode_record(data: bytes) -> Print:
    """The first finger view of a record, if all its views are there."""
    try:
        return _decode(data)
    except (struct.error, ValueError) as error:
        raise Unusable("UNDECODABLE", "The fingerprint record is damaged.") from error


def encode_record(finger: Print, quality: float, record_format: str, position: str = "") -> bytes:
    """A position that isn't one finger's is written as unknown."""
    if record_format not in _HEADERS:
        raise InvalidRequest(
            "UNKNOWN_FORMAT", f"A fingerprint record is {ISO} or {ANSI}, not {record_format!r}."
        )
    places, angles, kinds, reliabilities = finger.minutiae
    steps, header = _ANGLE_STEPS[record_format], _HEADERS[record_format]
    x, y = _pixel_numbers(places + finger.corner - (0.5 + 0.5j))
    rows = np.empty(len(places), _MINUTIA)
    rows["x"], rows["y"] = x | kinds << _PLACE_BITS, y
    rows["angle"] = np.rint(-angles * steps / (2 * np.pi)) % steps
    rows["quality"] = np.rint(reliabilities * 100).clip(1, 100)
    code = _POSITIONS.index(position) if position in _POSITIONS else 0
    view = _VIEW.pack(code, round(quality * 100), len(rows)) + rows.tobytes() + _EXTENSION.pack(0)
    size = _pixel_numbers(np.array(finger.extent))
    start = bytearray(
        header.pack(MAGIC, _VERSION, header.size + len(view), *size, _PIXELS_A_CM, _PIXELS_A_CM, 1)
    )
    if record_format == ANSI:
        struct.pack_into(">H", start, _OWNER_OFFSET, _OWNER)
    return bytes(start) + view


def _decode(data: bytes) -> Print:
    record_format, header = _dialect(data)
    _, version, length, width, height, across, down, view_count = header.unpack_from(data)
    if version != _VERSION:
        raise Unusable(
            "UNDECODABLE", "Only ISO 19794-2:2005 and ANSI 378-2004 fingerprint records can be read."
        )
    if length > len(data) or not view_count or min(across, down) < _LEAST_PIXELS_A_CM:
        raise ValueError("impossible header")
    rows = _views(data[header.size : length], view_count)[0]
    require_minutiae(len(rows))
    kinds, steps = rows["x"] >> _PLACE_BITS, _ANGLE_STEPS[record_format]
    # Some writers round 359 degrees up to a whole turn.
    if (
        (kinds > BIFURCATION).any()
        or (rows["angle"].astype(int) > steps).any()
        or (rows["quality"] > 100).any()
    ):
        raise ValueError("impossible minutia")
    x, y = (rows["x"] & _PLACE_MASK) + 0.5, (rows["y"] & _PLACE_MASK) + 0.5
    places = (x / across + 1j * y / down) * _PIXELS_A_CM
    if np.abs(places[:, None] - places).max(initial=0) > _WIDEST_PRINT:
        raise ValueError("wider than a finger")
    reliabilities = np.where(rows["quality"], rows["quality"] / 100, _UNSTATED_RELIABILITY)
    minutiae = Minutiae(places, rows["angle"] * (-2 * np.pi / steps), kinds.astype(int), reliabilities)
    return print_of_minutiae(minutiae.best(), complex(width / across, height / down) * _PIXELS_A_CM)


def _dialect(data: bytes) -> tuple[str, struct.Struct]:
    """ISO states its length in four bytes. ANSI uses two, or two zeros and then four."""
    high, low = struct.unpack_from(">HH", data, len(MAGIC + _VERSION))
    if high and (high << 16 | low) != len(data):
        return ANSI, _HEADERS[ANSI]
    return (ISO, _HEADERS[ISO]) if high or low >= _HEADERS[ISO].size else (ANSI, _LONG_ANSI_HEADER)


def _views(body: bytes, count: int) -> list[Array]:
    views, offset = [], 0
    for _ in range(count):
        *_, minutiae = _VIEW.unpack_from(body, offset)
        views.append(np.frombuffer(body, _MINUTIA, minutiae, offset + _VIEW.size))
        offset += _VIEW.size + views[-1].nbytes
        offset += _EXTENSION.size + _EXTENSION.unpack_from(body, offset)[0]
    return views  # writers miscount the last view's extended data, which is never read, so that passes


def _pixel_numbers(places: Array) -> Array:
    return np.rint([places.real, places.imag]).clip(0, _PLACE_MASK).astype(int)
