"""The tagged fields of one ANSI/NIST-ITL record, such as `14.006:804`."""

import re

from biomux.media.records.contents import damaged

_TAG = re.compile(rb"(\d{1,2})\.(\d{1,9}):")
_LENGTH = re.compile(rb"(\d{1,2})\.0{0,8}1:(\d{1,12})[\x1c\x1d]")
_RECORD_END, _FIELD_END, _SUBFIELD_END, _ITEM_END = b"\x1c", b"\x1d", b"\x1e", b"\x1f"
PICTURE = 999
"""The last field, whose bytes may look like separators."""
_MOST_FIELDS = _MOST_SUBFIELDS = 1000
_MOST_ITEMS = 8
_MOST_DIGITS = 13


def stated_length(data: bytes, offset: int, record_type: int) -> int | None:
    """None if no tagged record of this type starts there."""
    start = _LENGTH.match(data, offset)
    return int(start[2]) if start and int(start[1]) == record_type else None


class Fields:
    def __init__(self, record: bytes, record_type: int) -> None:
        self._type = record_type
        self._values: dict[int, bytes] = {}
        if not record.endswith(_RECORD_END):
            raise damaged(f"a type-{record_type} record doesn't end where its length says")
        offset, last = 0, len(record) - 1
        for _ in range(_MOST_FIELDS):
            if not (tag := _TAG.match(record, offset)):
                raise damaged(f"a field of a type-{record_type} record has no tag")
            end = -1 if int(tag[2]) == PICTURE else record.find(_FIELD_END, offset)
            self._values[int(tag[2])] = record[tag.end() : last if end < 0 else end]
            offset = end + 1
            if end < 0 or offset == last:
                return
        raise damaged(f"a type-{record_type} record has too many fields")

    def __getitem__(self, field: int) -> bytes:
        """Empty if absent."""
        return self._values.get(field, b"")

    def word(self, field: int) -> bytes:
        return self[field].strip().upper()

    def number(self, field: int) -> int:
        return self.parsed(field, self[field])

    def rows(self, field: int, least_items: int = 1) -> list[list[bytes]]:
        """The items of each subfield. Items after the eighth stay joined."""
        subfields = self[field].split(_SUBFIELD_END, _MOST_SUBFIELDS)
        rows = [each.split(_ITEM_END, _MOST_ITEMS) for each in subfields if each]
        if len(subfields) > _MOST_SUBFIELDS or any(len(row) < least_items for row in rows):
            raise damaged(f"field {self._type}.{field:03} has too many subfields or too few items")
        return rows

    def parsed(self, field: int, item: bytes) -> int:
        if len(item) > _MOST_DIGITS or not item.strip().isdigit():
            raise damaged(f"field {self._type}.{field:03} lacks a number")
        return int(item)

    def position(self, field: int) -> int:
        """0, for unknown, if the field lists several that are possible."""
        codes = {self.parsed(field, row[0]) for row in self.rows(field)}
        return codes.pop() if len(codes) == 1 else 0
