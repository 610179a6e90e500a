"""The closed lists of fingers, eyes and hands, and their usual spellings."""

import re
from collections.abc import Collection, Mapping, Sequence

_WORDS = {
    "l": "left",
    "r": "right",
    "pinky": "little",
    "small": "little",
    "fore": "index",
    "pointer": "index",
}
_FILLERS = {"hand", "eye", "iris", "palm", "plain", "rolled"}
_OTHER_SIDE = {"left": "right", "right": "left"}
_OTHER_END = {"index": "little", "middle": "ring", "ring": "middle", "little": "index"}


class Positions:
    """Letter case, word order and separators don't count, and `L` and `R` stand for the sides."""

    def __init__(
        self,
        spellings: Mapping[str, Sequence[str]],
        *,
        unknown: Sequence[str] = ("0",),
        groups: Collection[str] = (),
    ) -> None:
        """`spellings` has each position's name and its other spellings. Those in `unknown` name none.

        `groups` are the names for several at once, which `Extractor.separate` takes apart.
        """
        self.groups = groups
        self.names = tuple(spellings)
        self._by_words = {_words(text): "" for text in ("unknown", *unknown)} | {
            _words(text): name for name, others in spellings.items() for text in (name, *others)
        }

    def read(self, text: str) -> str | None:
        """The position's name, "" for none, or None if the text is not on the list."""
        return text.strip() if not text.strip() or text in self.names else self._by_words.get(_words(text))

    def mirrored(self, name: str, *, as_slap: bool = False) -> str:
        """The same on the other side or, in a slap that was taken for the other hand's, what lies in its place."""
        swaps = _OTHER_SIDE | _OTHER_END if as_slap else _OTHER_SIDE
        return self.read("-".join(swaps.get(word, word) for word in name.split("-"))) or name


def _words(text: str) -> tuple[str, ...]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?<=^[LR])(?=[A-Z][a-z])", " ", text.strip()).casefold()
    words = (
        _WORDS.get(word, word)
        for word in re.findall(r"[^\W_]+", re.sub("fingers?|(left|right)", r" \1 ", spaced))
    )
    return tuple(sorted(word.lstrip("0") or "0" for word in words if word not in _FILLERS))


# The numbers are those of ANSI/NIST-ITL, which ISO/IEC 19794 shares.
_FINGERS = {
    f"{side}-{finger}": (str(first + at), *([str(plain_thumb)] if finger == "thumb" else []))
    for side, first, plain_thumb in (("right", 1, 11), ("left", 6, 12))
    for at, finger in enumerate(("thumb", "index", "middle", "ring", "little"))
}
_SLAPS = {
    "right-slap": ("13", "right four"),
    "left-slap": ("14", "left four"),
    "two-thumbs": ("15", "thumbs", "both thumbs", "thumbs slap"),
}

NO_POSITIONS = Positions({})
FINGERS = Positions(_FINGERS)
FINGERS_AND_SLAPS = Positions(_FINGERS | _SLAPS, groups=_SLAPS)
EYES = Positions({"right": ("1",), "left": ("2",)})
PALMS = Positions({"right": ("21",), "left": ("23",)}, unknown=("0", "20"))
