"""The statistics, against their definitions and against scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.metrics import roc_curve

from biomux.errors import InvalidRequest
from biomux.evidence import tightening
from biomux.evidence.fitting import fit_curve, fit_genuine_scores
from biomux.evidence.rates import equal_error_rate, fnmr_at_fmr
from biomux.evidence.stopping import look_cost
from biomux.sdk import Curve, GenuineScores, TraitScores
from biomux_plugins.fusion.likelihood_ratio import LikelihoodRatioFuser


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_rates_equal_scikit_learns_with_and_without_ties(decimals):
    random = np.random.default_rng(decimals)
    genuine, impostor = random.normal(3, 1.5, 400).round(decimals), random.normal(size=20000).round(decimals)
    fpr, tpr, _ = roc_curve(
        np.repeat([1, 0], [400, 20000]), np.r_[genuine, impostor], drop_intermediate=False
    )
    assert equal_error_rate(genuine, impostor) == pytest.approx(
        brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), 0, 1), abs=1e-6
    )
    for fmr in (1e-1, 1e-2, 1e-3):
        assert fnmr_at_fmr(genuine, impostor, fmr) == pytest.approx(1 - tpr[fpr <= fmr].max())


def test_an_unusable_capture_is_an_error_at_every_threshold():
    genuine, impostor = np.array([9, 9, 9, -np.inf]), np.array([1.0, 2, 3, -np.inf])
    assert equal_error_rate(genuine, impostor) == fnmr_at_fmr(genuine, impostor, 0.99) == 0.25


def test_a_fitted_curve_holds_within_its_data_and_is_cautious_beyond():
    random = np.random.default_rng(0)
    curve = fit_curve("normal", random.normal(size=200_000), np.array([]), np.array([]))
    levels = np.array([1, 2, 3, 4, 6, 8])
    stated = curve.score(norm.isf(10.0**-levels))
    assert stated[:4] == pytest.approx(levels[:4], abs=0.25)
    assert (stated[4:] < levels[4:]).all() and 3.5 < curve.measured_to < 4.3
    with pytest.raises(InvalidRequest, match="1000 pairs"):
        fit_curve("few", random.normal(size=50), np.array([]), np.array([]))


def test_the_genuine_model_recovers_what_drew_the_scores():
    random = np.random.default_rng(0)
    quality = random.random(20000)
    scores = np.where(
        random.random(20000) < 0.1,
        random.exponential(1 / np.log(10), 20000),
        random.gamma(5, (4 + 6 * quality) / 5),
    )
    fitted = fit_genuine_scores(scores, quality)
    assert [fitted.failures, fitted.shape, fitted.poor_mean, fitted.good_mean] == pytest.approx(
        [0.1, 5, 4, 10], rel=0.1
    )


@pytest.mark.parametrize("looks", [0, 1, 5, 1000])
def test_a_streams_looks_add_up_to_the_stated_rate(looks):
    shares = [10 ** -look_cost(earlier, final=earlier == looks) for earlier in range(looks + 1)]
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("count", [1, 2, 4, 7])
def test_fused_strangers_keep_the_stated_rate_for_any_number_of_traits(count):
    random, size = np.random.default_rng(count), 300_000
    traits = []
    for number in range(count):
        curve = Curve(
            "any",
            (0, 1),
            (0, 1),
            genuine=GenuineScores(0.01 + 0.05 * number, 1 + number / 2, 3, 4 + 3 * number),
        )
        scores = np.where(random.random(size) < 0.2 * (number > 0), np.nan, -np.log10(random.random(size)))
        traits.append(TraitScores(str(number), curve, scores, random.choice([0.1, 0.9], size)))
    fused = LikelihoodRatioFuser().fuse(traits)
    for level in (1, 2, 3):
        assert 0.4 < (fused >= level).mean() * 10**level < 1.2


def test_tightening_makes_a_kind_curve_hold_and_leaves_a_sound_one():
    deviations = np.random.default_rng(0).normal(size=30000)
    assert tightening.excess(-np.log10(norm.sf(deviations))) == 1
    kind = -np.log10(norm.sf(deviations + 1))
    scores = tightening.tightened(Curve("kind", (0, 1), (0, 1)), tightening.excess(kind)).score(kind)
    assert all((scores >= level).mean() <= 1.05 * 10**-level for level in (1, 2, 3))
