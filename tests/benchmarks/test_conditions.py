"""The short form of `python -m benchmarks conditions`."""

import numpy as np

from benchmarks.conditions.pairs import against_stated


def test_a_rate_that_is_over_twice_the_stated_one_fails():
    def holds(false_matches, trials):
        return against_stated(np.arange(trials) < false_matches, 1e-3)["holds"]

    assert holds(20, 10_000) and not holds(21, 10_000)
    assert holds(2, 100) and not holds(3, 100)
