"""Standard biometric records to the views that they hold."""

from biomux.media.records import iso_images, minutiae, nist
from biomux.media.records.contents import Contents, View, damaged
from biomux.media.records.cursor import Cursor

__all__ = ["Contents", "View", "is_record", "read_record"]

_READERS = {
    b"FMR\0": {
        b" 20\0": minutiae.read_first_editions,
        b"030\0": minutiae.read_later_editions,
        b"035\0": minutiae.read_later_editions,
    },
    b"FIR\0": {b"010\0": iso_images.read_fingers_2005, b"020\0": iso_images.read_fingers_2011},
    b"FAC\0": {b"010\0": iso_images.read_faces_2005, b"030\0": iso_images.read_faces_2011},
    b"IIR\0": {b"010\0": iso_images.read_irises_2005, b"020\0": iso_images.read_irises_2011},
}


def is_record(data: bytes) -> bool:
    return data[:4] in _READERS or nist.is_transaction(data)


def read_record(data: bytes) -> Contents:
    """Raises `Unusable` with the reason BAD_RECORD if the record is damaged."""
    contents = Contents()
    if nist.is_transaction(data):
        nist.read_transaction(data, contents)
        return contents
    cursor = Cursor(data)
    family, edition = cursor.take(4), cursor.take(4)
    if not (read := _READERS.get(family, {}).get(edition)):
        raise damaged("it is of no known format and edition")
    read(cursor, contents)
    if not contents.count:
        raise damaged("it holds no view")
    return contents
