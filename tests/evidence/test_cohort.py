"""The gallery's cohort, on similarities whose distribution is known."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from biomux.evidence.cohort import cohort_shift, shifted
from biomux.evidence.tightening import curves_in_force, tightened
from biomux.sdk import Curve

DEVIATIONS = np.linspace(-5, 5, 41)
CURVE = Curve("normal-2", tuple(DEVIATIONS), tuple(-np.log10(norm.sf(DEVIATIONS))))


def normalised(own, shared, others, trials=1500):
    """Scores of pairs whose similarities average `own`, where those to other people average `shared`."""
    random = np.random.default_rng(0)
    cohorts = -np.sort(-CURVE.score(random.normal(shared, 1, (trials, others))))[:, :16]
    shifts = np.array([cohort_shift(CURVE, cohort, others) for cohort in cohorts])
    return shifted(CURVE, CURVE.score(random.normal(own, 1, trials)), shifts)


@pytest.mark.parametrize(("others", "shared"), [(3, 5), *product([9, 30, 1000], [2, 3, 5])])
def test_strangers_who_share_something_keep_the_stated_rate(others, shared):
    assert np.mean(normalised(shared, shared, others) >= 2) <= 0.02


@pytest.mark.parametrize("others", [3, 9, 30, 1000])
def test_a_sound_curve_loses_few_true_pairs(others):
    assert np.mean(normalised(7, 0, others) < 4) < 0.01


def test_only_a_curve_that_the_user_fitted_outlasts_a_stricter_shipped_one():
    def in_force(stored):
        return curves_in_force((("", CURVE),), (("", stored),))[""]

    lenient = Curve("normal-1", (0, 3), (0, 6))
    similarities = np.linspace(0, 6, 25)
    combined = in_force(tightened(lenient, 1.5))
    expected = np.minimum(CURVE.score(similarities), lenient.score(similarities) / 1.5)
    assert combined.name == "normal-2-tightened"
    assert (combined.score(similarities) <= expected + 1e-9).all()
    assert combined.score(similarities) == pytest.approx(expected, abs=0.1)
    own = Curve("face-default-2026-05-01", (0, 3), (0, 6))
    assert in_force(own) == own
    assert curves_in_force((), (("", tightened(lenient, 1.5)),)) == {}
