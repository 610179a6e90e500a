"""What a search back end implements. An index only shortlists: decisions rest on the stored templates."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from biomux.errors import NotConfigured
from biomux.sdk import Array
from biomux.storage.values import Gallery, Subject


class SpaceIndex(Protocol):
    """A gallery's keys of one space."""

    @property
    def trait(self) -> str: ...

    @property
    def size(self) -> int: ...

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        """The numbers of up to `count` subjects, the nearest first, and the cosine of each one's nearest key."""


class Searchable(Protocol):
    def spaces(self) -> Mapping[str, SpaceIndex]: ...

    def subjects(self, gallery: Gallery, numbers: Sequence[int]) -> list[Subject]:
        """Those that still exist, in this order."""


class GalleryIndex(Searchable, Protocol):
    """Many threads use one at once. It follows the SQL record through `catch_up.next_changes`."""

    @property
    def needs_repair(self) -> bool:
        """Whether it is time for a background job to call `repair`."""

    def catch_up(self, gallery: Gallery) -> None:
        """From now on, a search sees every write up to the gallery's revision, or raises `Unavailable`.

        It may raise `Diverged`, and is then replaced.
        """

    def reload(self, gallery: Gallery, numbers: Sequence[int]) -> None:
        """Reads these subjects again, though their revisions have not changed."""

    def repair(self, gallery: Gallery) -> bool:
        """Takes one step to restore what the back end has lost. True if nothing is missing."""

    def erase(self) -> None:
        """Removes whatever it keeps outside this process."""


def key_length_changed(trait: str) -> NotConfigured:
    return NotConfigured("KEY_CHANGED", f"The {trait} plugin changed its key's length but not its space.")
