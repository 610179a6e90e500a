"""The short form of `python -m benchmarks conditions`."""

import numpy as np
import pytest

from benchmarks import samples
from benchmarks.conditions.pairs import against_stated
from benchmarks.suite import conditions
from tests.shared import captures


def test_a_rate_that_is_over_twice_the_stated_one_fails():
    def holds(false_matches, trials):
        return against_stated(np.arange(trials) < false_matches, 1e-3)["holds"]

    assert holds(20, 10_000) and not holds(21, 10_000)
    assert holds(2, 100) and not holds(3, 100)


@pytest.mark.parametrize("trait", samples.SETS)
def test_the_stated_rate_holds(models, trait):
    captures(trait)
    rows = conditions.run(trait, "short")
    assert rows.pop("failing") == [], rows
    assert sum(row["impostor_pairs"] for row in rows.values()) > 1000
