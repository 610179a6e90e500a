"""The pause before another try."""

import random

FIRST_SECONDS, LONGEST_SECONDS = 0.25, 3.0


def pause_seconds(failures: int) -> float:
    """It varies, so that the sources of a site don't all return at once."""
    return min(FIRST_SECONDS * 2.0 ** min(failures, 8), LONGEST_SECONDS) * random.uniform(0.7, 1)
