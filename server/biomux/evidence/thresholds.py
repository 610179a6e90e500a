"""From the rate that a caller states to the score that a decision needs."""

from math import log10

FALSE_MATCH_RATE = 1e-4
FALSE_POSITIVE_RATE = 1e-3

AGREEMENT_SCORE = 2.0
"""Enough to say that a trait doesn't contradict what other evidence already says."""


def threshold(rate: float, subjects: int = 1) -> float:
    """The chance that any of N comparisons passes is at most N times that of one."""
    return log10(max(subjects, 1)) - log10(rate)
