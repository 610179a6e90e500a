"""Reads the big-endian fields of a binary record, never beyond its end."""

import struct
from collections.abc import Iterator

from biomux.media.records.contents import damaged

_QUALITY_BYTES, _CERTIFICATE_BYTES = 5, 3


class Cursor:
    def __init__(self, data: bytes, offset: int = 0) -> None:
        self.data = data
        self.offset = offset

    def skip(self, size: int) -> None:
        if size < 0:
            raise damaged("a stated length is too small for what it holds")
        if self.offset + size > len(self.data):
            raise damaged("it is cut short, or a stated length is too large")
        self.offset += size

    def take(self, size: int) -> bytes:
        self.skip(size)
        return self.data[self.offset - size : self.offset]

    def numbers(self, layout: str) -> tuple[int, ...]:
        """`layout` is as for `struct`."""
        return struct.unpack(f">{layout}", self.take(struct.calcsize(f">{layout}")))

    def number(self, layout: str) -> int:
        return self.numbers(layout)[0]

    def representations(self, count: int, certified: bool = False) -> Iterator[None]:
        """Stops in each view of a 2011 edition, after the header that all parts of ISO 19794 share."""
        end = self.offset
        for _ in range(count):
            self.skip(end - self.offset)
            length, qualities = self.numbers("I14xB")  # between them are the time and the device
            end += length
            self.skip(qualities * _QUALITY_BYTES)
            if certified:
                self.skip(self.number("B") * _CERTIFICATE_BYTES)
            yield
