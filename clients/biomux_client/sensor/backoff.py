"""The pause before another try."""

import random

FIRST_SECONDS, LONGEST_SECONDS = 0.25, 3.0
STEADY_SECONDS = 10.0
"""A connection that lasted this long ends a run of failures."""


def pause_seconds(failures: int) -> float:
    """It varies, so that the sources of a site don't all return at once."""
    return min(FIRST_SECONDS * 2.0 ** min(failures, 8), LONGEST_SECONDS) * random.uniform(0.7, 1)
