"""The pictures inside records, as views."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biomux.media.images import MAX_PIXELS, MAX_SIDE
from biomux.media.records import positions
from biomux.media.records.contents import LeftOut, View, damaged
from biomux.sdk import Image

PER_INCH, PER_CM = 1, 2
"""The codes of a resolution's unit."""
_LIKELY_DPI = (100, 5000)
_MOST_STRETCH = 1.03
_FLIPPED = 2
_RGB_BITS = 24
_JPEG = b"\xff\xd8"
_OTHER_FILES = (b"\xff\xa0", b"\x89PNG", b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")  # WSQ, PNG, JPEG 2000 twice
_LOSSLESS_FRAME, _HUFFMAN_TABLE, _SCAN, _JPEG_LS_FRAME = b"\xff\xc3", b"\xff\xc4", b"\xff\xda", b"\xff\xf7"
_MOST_SEGMENTS = 64


class Raw(NamedTuple):
    """The shape of uncompressed pixels."""

    width: int
    height: int
    bits: int
    packed: bool = False


def dpi_of(unit: int, across: float, down: float) -> float | None:
    """None if the record states none that a scanner could have."""
    dpi = across * {PER_INCH: 1.0, PER_CM: 2.54}.get(unit, 0)
    if not _LIKELY_DPI[0] <= dpi <= _LIKELY_DPI[1]:
        return None
    if down and max(across, down) > _MOST_STRETCH * min(across, down):
        raise LeftOut("its pixels are not square")
    return dpi


def hand_view(position_code: int, data: bytes, raw: Raw | None, dpi: float | None) -> View:
    trait, position = positions.hand_part(position_code)
    content = _content(data, raw)
    return View(trait, position, replace(content, dpi=dpi) if isinstance(content, Image) else content, dpi)


def face_view(data: bytes, raw: Raw | None = None) -> View:
    return View("face", "", _content(data, raw))


def iris_view(eye_code: int, data: bytes, raw: Raw | None, orientations: tuple[int, ...]) -> View:
    if _FLIPPED in orientations:
        raise LeftOut("the iris is stored flipped")
    return View("iris", positions.eye(eye_code), _content(data, raw))


def _content(data: bytes, raw: Raw | None) -> bytes | Image:
    """A file is known by its first bytes, since writers and editions disagree on the compression codes."""
    if not data:
        raise LeftOut("it holds no picture")
    if raw:
        return _raw_image(data, raw)
    if data.startswith(_JPEG):
        return _standard_jpeg(data)
    if not data.startswith(_OTHER_FILES):
        raise LeftOut("its picture is not compressed as WSQ, JPEG, JPEG 2000 or PNG")
    return data


def _raw_image(data: bytes, raw: Raw) -> Image:
    width, height, bits, packed = raw
    if not (0 < bits <= 16 or bits == _RGB_BITS) or (packed and bits % 8):
        raise LeftOut(f"its pixels are {'packed in' if packed else 'of'} {bits} bits")
    if len(data) != width * height * -(-bits // 8):
        raise damaged(f"{len(data)} bytes are not a {width}x{height} picture of {bits} bits")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise LeftOut("its picture is too large")
    if bits == _RGB_BITS:
        return Image(np.frombuffer(data, np.uint8).reshape(height, width, 3))
    values = np.frombuffer(data, np.uint8 if bits <= 8 else ">u2").reshape(height, width)
    if bits == 8:
        return Image(values)
    return Image((values >> bits - 8 if bits > 8 else values << 8 - bits).astype(np.uint8))


def _standard_jpeg(data: bytes) -> bytes:
    """NIST's lossless encoder gives its Huffman tables the wrong class, which other decoders refuse."""
    offset, lossless, tables = len(_JPEG), False, []
    for _ in range(_MOST_SEGMENTS):
        marker = data[offset : offset + 2]
        if marker == _SCAN or offset + 4 >= len(data):
            break
        if marker == _JPEG_LS_FRAME:
            raise LeftOut("its picture is compressed as JPEG-LS")
        lossless |= marker == _LOSSLESS_FRAME
        if marker == _HUFFMAN_TABLE:
            tables.append(offset + 4)
        offset += 2 + int.from_bytes(data[offset + 2 : offset + 4])
    if not lossless:
        return data
    mended = bytearray(data)
    for class_and_number in tables:
        mended[class_and_number] &= 0x0F
    return bytes(mended)
