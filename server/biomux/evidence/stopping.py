"""How a stream shares its stated rate among its looks: the times that it compares its evidence."""

from math import log10

EARLY_SHARE = 0.25
"""Of a stream's rate, the most that its looks before the last may use."""


def look_cost(earlier_looks: int, *, final: bool) -> float:
    """What to take off a score so that all of a stream's looks together keep the stated rate.

    Look k may use 1/(k(k+1)) of the early share, and the last look all that is left. The shares add
    up to 1, so the bound holds however the frames depend on one another. A lone look costs nothing.
    """
    spent = EARLY_SHARE * earlier_looks / (earlier_looks + 1)
    return -log10(1 - spent if final else EARLY_SHARE / ((earlier_looks + 1) * (earlier_looks + 2)))
