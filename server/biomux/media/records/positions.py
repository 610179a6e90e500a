"""The position codes that ANSI/NIST-ITL and ISO 19794 share."""

from biomux.media.records.contents import LeftOut

_DIGITS = ("thumb", "index", "middle", "ring", "little")
FINGERS = dict(enumerate(["", *(f"{hand}-{digit}" for hand in ("right", "left") for digit in _DIGITS)]))
FINGERS |= {11: "right-thumb", 12: "left-thumb"}  # pressed flat
_SLAPS = {13: "right-slap", 14: "left-slap", 15: "two-thumbs"}
_WHOLE_PALMS = {20: "", 21: "right", 23: "left"}
_EYES = {1: "right", 2: "left"}


def finger(code: int) -> str:
    if code not in FINGERS:
        raise LeftOut(f"its minutiae are of position {code}, which is not one finger")
    return FINGERS[code]


def hand_part(code: int) -> tuple[str, str]:
    """The trait and position of a picture of friction ridges."""
    for trait, positions in (("fingerprint", FINGERS | _SLAPS), ("palmprint", _WHOLE_PALMS)):
        if code in positions:
            return trait, positions[code]
    raise LeftOut(f"position {code} is not a finger, a slap of four fingers or two thumbs, or a whole palm")


def eye(code: int) -> str:
    return _EYES.get(code, "")
