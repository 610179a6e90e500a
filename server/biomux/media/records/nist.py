"""ANSI/NIST-ITL transactions in the traditional encoding. The first record lists the others' types."""

import re
from dataclasses import replace

from biomux.media.records import positions
from biomux.media.records.contents import Contents, LeftOut, View, damaged
from biomux.media.records.cursor import Cursor
from biomux.media.records.nist_fields import PICTURE, Fields, stated_length
from biomux.media.records.nist_minutiae import type_9_view
from biomux.media.records.pictures import PER_CM, Raw, dpi_of, face_view, hand_view, iris_view

_BINARY_TYPES = range(3, 9)
_TEXT_TYPE = 2
_UNREAD_TYPES = {
    3: "a fingerprint of low resolution",
    5: "a black-and-white fingerprint",
    6: "a black-and-white fingerprint",
    7: "a user-defined picture",
    8: "a signature",
    11: "a voice recording",
    13: "a latent print",
    15: "a scan of a palm's ridges",
    18: "DNA",
    19: "a footprint",
}
_CONTENT, _RESOLUTION = 3, 12  # of the first record
_SUBJECT, _WIDTH, _HEIGHT, _UNIT, _ACROSS, _DOWN, _COMPRESSION, _DEPTH = 3, 6, 7, 8, 9, 10, 11, 12
_POSITION, _IRIS_PROPERTIES, _ABSENT_FINGERS = 13, 16, 18
_ABSENT = (b"XX", b"UP")  # amputated, or unable to print
_NO_POSITION = 255
_TYPE_4_DPI = 500.0


def is_transaction(data: bytes) -> bool:
    return stated_length(data, 0, 1) is not None


def read_transaction(data: bytes, contents: Contents) -> None:
    cursor = Cursor(data)
    header = Fields(_next_record(cursor, 1), 1)
    if not (listed := header.rows(_CONTENT)):
        raise damaged("field 1.003 doesn't list its records")
    for number, row in enumerate(listed[1:], 2):
        record_type = header.parsed(_CONTENT, row[0])
        record = _next_record(cursor, record_type)
        if record_type != _TEXT_TYPE:
            with contents.reading(f"Record {number} (type {record_type})"):
                contents.views.append(_view(record, record_type, header))
    if data[cursor.offset :].strip(b"\0\x1a\x1c\r\n "):
        raise damaged("it holds more than field 1.003 lists")


def _next_record(cursor: Cursor, record_type: int) -> bytes:
    if record_type in _BINARY_TYPES:
        length: int | None = Cursor(cursor.data, cursor.offset).number("I")
    else:
        length = stated_length(cursor.data, cursor.offset, record_type)
    if not length:
        raise damaged(f"it is cut short, or a listed record of type {record_type} is missing")
    return cursor.take(length)


def _view(record: bytes, record_type: int, header: Fields) -> View:
    if record_type == 4:
        return _binary_finger(record, header)
    if read := {9: type_9_view, 10: _face, 14: _finger, 17: _iris}.get(record_type):
        return read(Fields(record, record_type))
    kind = _UNREAD_TYPES.get(record_type)
    raise LeftOut(f"it holds {kind}" if kind else "records of this type are not read")


def _binary_finger(record: bytes, header: Fields) -> View:
    cursor = Cursor(record)
    position, other_position, native, width, height, compressed = cursor.numbers("6xBB4xBHHB")
    if position == _NO_POSITION or other_position not in (_NO_POSITION, 0, position):
        position = 0
    raw = None if compressed else Raw(width, height, 8)
    return hand_view(position, record[cursor.offset :], raw, _stated_dpi(header) if native else _TYPE_4_DPI)


def _stated_dpi(header: Fields) -> float | None:
    per_millimetre = re.fullmatch(rb"\d{1,3}\.\d{1,4}", header[_RESOLUTION])
    return dpi_of(PER_CM, 10 * float(per_millimetre[0]), 0) if per_millimetre else None


def _finger(fields: Fields) -> View:
    dpi = dpi_of(*map(fields.number, (_UNIT, _ACROSS, _DOWN))) if fields[_UNIT] else None
    absent = (row[0] for row in fields.rows(_ABSENT_FINGERS, least_items=2) if row[1] in _ABSENT)
    missing = (positions.FINGERS.get(fields.parsed(_ABSENT_FINGERS, code)) for code in absent)
    view = hand_view(fields.position(_POSITION), fields[PICTURE], _raw(fields), dpi)
    return replace(view, missing=tuple(filter(None, missing)))


def _face(fields: Fields) -> View:
    if fields.word(_SUBJECT) != b"FACE":
        raise LeftOut("it shows a scar, a mark, a tattoo or another part of the body than the face")
    bits = {b"GRAY": 8, b"RGB": 24, b"SRGB": 24}.get(fields.word(_DEPTH))  # here the field names the colours
    if _is_raw(fields) and not bits:
        raise LeftOut("its pixels are neither grey nor RGB")
    return face_view(fields[PICTURE], _raw(fields, bits))


def _iris(fields: Fields) -> View:
    stated = (item for row in fields.rows(_IRIS_PROPERTIES)[:1] for item in row[:2])
    orientations = tuple(fields.parsed(_IRIS_PROPERTIES, item) for item in stated)
    return iris_view(fields.position(_SUBJECT), fields[PICTURE], _raw(fields), orientations)


def _is_raw(fields: Fields) -> bool:
    return fields.word(_COMPRESSION) in (b"NONE", b"0")


def _raw(fields: Fields, bits: int | None = None) -> Raw | None:
    if not _is_raw(fields):
        return None
    return Raw(fields.number(_WIDTH), fields.number(_HEIGHT), bits or fields.number(_DEPTH))
