"""The picture records of ISO/IEC 19794: part 4 for fingers, 5 for faces and 6 for irises.

Each reader starts after the format's name and version.
"""

from biomux.media.records.contents import Contents, LeftOut, damaged
from biomux.media.records.cursor import Cursor
from biomux.media.records.pictures import Raw, dpi_of, face_view, hand_view, iris_view

_UNPACKED, _PACKED = 0, 1
_LANDMARK_BYTES = 8
_FINGER_HEADER_2005, _IRIS_HEADER_2005 = 14, 45
_RAW_GREY_IRIS, _RAW_RGB_IRIS = 2, 4


def read_fingers_2005(cursor: Cursor, contents: Contents) -> None:
    length = int.from_bytes(cursor.take(6))
    fingers, unit, across, down, bits, compression = cursor.numbers("4xBB4xHHBB2x")
    # The header counts fingers, and each may have several views.
    while contents.count < fingers or cursor.offset < length:
        size, position, width, height = cursor.numbers("IB4xHHx")
        data = cursor.take(size - _FINGER_HEADER_2005)
        with contents.reading():
            raw = _raw_finger(compression, width, height, bits)
            contents.views.append(hand_view(position, data, raw, dpi_of(unit, across, down)))


def read_fingers_2011(cursor: Cursor, contents: Contents) -> None:
    count, certified = cursor.numbers("4xHBx")
    for _ in cursor.representations(count, bool(certified)):
        position, unit, across, down, bits, compression, width, height = cursor.numbers("BxB4xHHBBxHH")
        data = cursor.take(cursor.number("I"))
        with contents.reading():
            raw = _raw_finger(compression, width, height, bits)
            contents.views.append(hand_view(position, data, raw, dpi_of(unit, across, down)))


def read_faces_2005(cursor: Cursor, contents: Contents) -> None:
    for _ in range(cursor.number("4xH")):
        start = cursor.offset
        size, landmarks = cursor.numbers("IH14x")
        cursor.skip(landmarks * _LANDMARK_BYTES + 12)  # and what the picture's own file also says
        data = cursor.take(start + size - cursor.offset)
        with contents.reading():
            contents.views.append(face_view(data))


def read_faces_2011(cursor: Cursor, contents: Contents) -> None:
    for _ in cursor.representations(cursor.number("4xH3x")):
        cursor.skip(cursor.number("H15x") * _LANDMARK_BYTES)
        data = cursor.take(cursor.number("11xI"))
        with contents.reading():
            contents.views.append(face_view(data))


def read_irises_2005(cursor: Cursor, contents: Contents) -> None:
    eyes, header_size, properties, encoding, width, height, bits, polar = cursor.numbers("6xBHH2xHHHBB16x")
    if header_size != _IRIS_HEADER_2005:
        raise damaged("its header is not that of ISO 19794-6:2005")
    for _ in range(eyes):
        eye, count = cursor.numbers("BH")
        for _ in range(count):
            data = cursor.take(cursor.number("7xI"))
            with contents.reading():
                if polar:
                    raise LeftOut("the iris is in polar coordinates")
                raw = _raw_iris(encoding, width, height, bits)
                contents.views.append(iris_view(eye, data, raw, _orientations(properties)))


def read_irises_2011(cursor: Cursor, contents: Contents) -> None:
    for _ in cursor.representations(cursor.number("4xH2x")):
        eye, encoding, properties, width, height, bits = cursor.numbers("2xBxBBHHB18x")
        data = cursor.take(cursor.number("I"))
        with contents.reading():
            raw = _raw_iris(encoding, width, height, bits)
            contents.views.append(iris_view(eye, data, raw, _orientations(properties)))


def _raw_finger(compression: int, width: int, height: int, bits: int) -> Raw | None:
    return Raw(width, height, bits, compression == _PACKED) if compression in (_UNPACKED, _PACKED) else None


def _raw_iris(encoding: int, width: int, height: int, bits: int) -> Raw | None:
    if encoding == _RAW_RGB_IRIS:
        return Raw(width, height, 3 * bits if bits == 8 else bits)  # writers count one colour or all three
    return Raw(width, height, bits or 8) if encoding == _RAW_GREY_IRIS else None


def _orientations(properties: int) -> tuple[int, int]:
    return properties & 3, properties >> 2 & 3
