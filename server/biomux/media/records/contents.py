"""What a record holds, and the two ways in which reading it can fall short."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from biomux.sdk import Image, Unusable

MOST_VIEWS = 200


@dataclass(frozen=True)
class View:
    trait: str
    position: str
    """Empty if unknown."""
    content: bytes | Image
    """A picture file, raw pixels, or a minutiae record of one view (ISO 19794-2:2005 or ANSI 378-2004)."""
    dpi: float | None = None
    missing: tuple[str, ...] = ()
    """The fingers that the record declares to be absent from a slap."""


class LeftOut(Exception):
    """A view that is sound, but of no use here. The text completes "... is left out: "."""


@dataclass
class Contents:
    views: list[View] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """A sentence for each view or record that is left out."""

    @property
    def count(self) -> int:
        return len(self.views) + len(self.skipped)

    @contextmanager
    def reading(self, name: str = "") -> Iterator[None]:
        """Surrounds the reading of one view, to note why it is left out if it is."""
        if self.count >= MOST_VIEWS:
            raise damaged(f"it holds more than {MOST_VIEWS} views")
        try:
            yield
        except LeftOut as reason:
            self.skipped.append(f"{name or f'View {self.count + 1}'} is left out: {reason}.")


def damaged(cause: str) -> Unusable:
    return Unusable("BAD_RECORD", f"The record can't be read: {cause}.")
