"""The minutiae records of ISO/IEC 19794-2 and ANSI INCITS 378, each view as a record of its own.

Each reader starts after the format's name and version.
"""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from biomux.media.records import positions
from biomux.media.records.contents import Contents, View, damaged
from biomux.media.records.cursor import Cursor

OTHER, ENDING, BIFURCATION = range(3)
ISO_STEPS, ANSI_STEPS = 256, 180
"""Of an angle, in a whole turn."""
_START = b"FMR\0 20\0"
_HEADERS = struct.Struct(">8sI2x4HBxBxBB")  # of a record and its only view
_ISO_HEADER_BYTES = 24
_SHORTEST_VIEW_2011 = 34
_PLACE_BITS = 14
_PLACE_MASK = (1 << _PLACE_BITS) - 1
_MOST_MINUTIAE = 255
_BEST_QUALITY = 100
_LEAST_PIXELS_A_CM = 50


class Minutia(NamedTuple):
    x: int
    y: int
    """Down from the top."""
    turns: float
    """Anticlockwise from the x axis, pointing along an ending ridge or between a bifurcation's arms."""
    kind: int
    quality: int
    """From 1 to 100. Any other value means that none is stated."""


class Frame(NamedTuple):
    """The picture's size in pixels, and its pixels in a centimetre."""

    width: int
    height: int
    across: int
    down: int


def minutiae_view(position_code: int, frame: Frame, minutiae: Sequence[Minutia], quality: int = 0) -> View:
    """As an ISO 19794-2:2005 record."""
    position = positions.finger(position_code)
    if min(frame.across, frame.down) < _LEAST_PIXELS_A_CM or max(frame) > 0xFFFF:
        raise damaged("its minutiae have no possible resolution and picture size")
    if any(
        max(each.x, each.y) > _PLACE_MASK or each.turns > 1 or each.kind > BIFURCATION for each in minutiae
    ):
        raise damaged("a minutia has an impossible place, angle or type")
    if len(minutiae) > _MOST_MINUTIAE:
        minutiae = sorted(minutiae, key=lambda each: -_stated(each.quality))[:_MOST_MINUTIAE]
    body = b"".join(map(_packed, minutiae)) + bytes(2)  # no extended data
    code = list(positions.FINGERS.values()).index(position)  # ISO has no codes for the flat thumbs
    headers = _HEADERS.pack(
        _START, _HEADERS.size + len(body), *frame, 1, code, _stated(quality), len(minutiae)
    )
    return View("fingerprint", position, headers + body)


def read_first_editions(cursor: Cursor, contents: Contents) -> None:
    """ISO's of 2005 states its length in four bytes. ANSI's of 2004 uses two, or two zeros and then four."""
    high, low = cursor.numbers("HH")
    if high and (high << 16 | low) != len(cursor.data):
        length, steps = high, ANSI_STEPS
        cursor.skip(2)
    elif high or low >= _ISO_HEADER_BYTES:
        length, steps = high << 16 | low, ISO_STEPS
    else:
        length, steps = low << 16 | cursor.number("H4x"), ANSI_STEPS
    _require_whole(cursor, length)
    *frame, count = cursor.numbers("2x4HBx")
    for index in range(count):
        if index:  # writers miscount the last view's extended data, so that is never read
            cursor.skip(cursor.number("H"))
        position, quality, size = cursor.numbers("BxBB")
        minutiae = _read_minutiae(cursor, size, steps)
        with contents.reading():
            view = minutiae_view(position, Frame(*frame), minutiae, quality)
            # A lone view stays as it came, which spares ANSI's angles a second rounding.
            contents.views.append(replace(view, content=cursor.data) if count == 1 else view)


def read_later_editions(cursor: Cursor, contents: Contents) -> None:
    """ISO's of 2011 and ANSI's of 2009 share a version number. Only ISO's views start with their length."""
    length = cursor.number("I")
    _require_whole(cursor, length)
    certified, first_length = Cursor(cursor.data, cursor.offset).numbers("2xBI")
    if certified <= 1 and _SHORTEST_VIEW_2011 <= first_length < length:
        _read_iso_2011(cursor, contents)
    else:
        _read_ansi_2009(cursor, contents)
        if cursor.offset != length:
            raise damaged("its views don't add up to its stated length")


def _read_iso_2011(cursor: Cursor, contents: Contents) -> None:
    count, certified = cursor.numbers("HB")
    for _ in cursor.representations(count, bool(certified)):
        position, across, down, width, height, flags, size = cursor.numbers("BxHHxHHBB")
        if (minutia_bytes := flags >> 4) not in (5, 6):
            raise damaged(f"a minutia can't take {minutia_bytes} bytes")
        minutiae = _read_minutiae(cursor, size, ISO_STEPS, rated=minutia_bytes == 6)
        with contents.reading():
            contents.views.append(minutiae_view(position, Frame(width, height, across, down), minutiae))


def _read_ansi_2009(cursor: Cursor, contents: Contents) -> None:
    for _ in range(cursor.number("6xBx")):
        position, quality, *frame, size = cursor.numbers("B2xB4x4HB")
        minutiae = _read_minutiae(cursor, size, ANSI_STEPS)
        cursor.skip(cursor.number("H"))
        with contents.reading():
            contents.views.append(minutiae_view(position, Frame(*frame), minutiae, quality))


def _require_whole(cursor: Cursor, length: int) -> None:
    Cursor(cursor.data).skip(length)


def _read_minutiae(cursor: Cursor, count: int, steps: int, rated: bool = True) -> list[Minutia]:
    minutiae = []
    for _ in range(count):
        x, y, angle = cursor.numbers("HHB")
        quality = cursor.number("B") if rated else 0
        minutiae.append(Minutia(x & _PLACE_MASK, y & _PLACE_MASK, angle / steps, x >> _PLACE_BITS, quality))
    return minutiae


def _packed(minutia: Minutia) -> bytes:
    x, y, turns, kind, quality = minutia
    return struct.pack(
        ">HHBB", kind << _PLACE_BITS | x, y, round(turns * ISO_STEPS) % ISO_STEPS, _stated(quality)
    )


def _stated(quality: int) -> int:
    return quality if quality <= _BEST_QUALITY else 0
