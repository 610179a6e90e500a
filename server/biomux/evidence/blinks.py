"""Finds a blink in the eye aspect ratios of successive frames."""

from collections.abc import Sequence

CLOSED_SHARE = 0.7
"""Of the open eye's ratio. A share suits narrow eyes and wide ones alike, as no fixed ratio does."""
OPEN_FRAMES = 3
"""In a row, so that stray fits don't pass for an open eye."""
NEARBY_FRAMES = 15
BLINK_FRAMES = 2 * NEARBY_FRAMES + 1
"""No earlier frame bears on a blink that ends with the latest."""


def has_blink(ratios: Sequence[float]) -> bool:
    """Whether the eyes are open, then closed, then open again."""
    for at, ratio in enumerate(ratios):
        sides = ratios[max(at - NEARBY_FRAMES, 0) : at], ratios[at + 1 : at + 1 + NEARBY_FRAMES]
        if all(ratio < CLOSED_SHARE * _widest_held(side) for side in sides):
            return True
    return False


def _widest_held(ratios: Sequence[float]) -> float:
    starts = range(len(ratios) - OPEN_FRAMES + 1)
    return max((min(ratios[start : start + OPEN_FRAMES]) for start in starts), default=0.0)
