"""The shipped voice calibration, cohort and linear checks.

A cohort says little about a corpus that it does not hold. So the curves are fitted on speechocean's speakers,
who share a language, an accent and a microphone, as they score with LibriSpeech's clusters alone.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import norm

from benchmarks import degrading, samples
from benchmarks.conditions.condition import half
from benchmarks.curves import voice_cohort
from biomux.evaluation.calibrating import Pairs, gather
from biomux.evaluation.datasets import trial_masks
from biomux.evidence.fitting import MIN_IMPOSTORS, fit_genuine_scores
from biomux.evidence.rates import rate_bounds
from biomux.media.audio import decode_audio
from biomux.sdk import Array, Curve, Template, Unusable, curves_to_json
from biomux_plugins.voice.cohort import VoiceCohort
from biomux_plugins.voice.extractor import VoiceExtractor

NAME = "voice-campplus-2"
FOLDER = samples.ROOT / "plugins" / "biomux_plugins" / "voice"
VARIANTS: tuple[Callable[..., Any], ...] = (
    *(lambda audio, _: audio, degrading.telephone),
    *(degrading.noisy, degrading.noisy, degrading.shortened, degrading.shortened),
)
LEVELS = np.array([0.01, 0.05, 0.15, 0.3, 0.6, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5])
WIDEBAND_MARGIN, NARROWBAND_MARGIN = 0.05, 0.025
"""At score 3. Clean strangers of a third corpus were 0.045 more alike than speechocean's.

The rest is for a corpus that sounds less distorted than speechocean does. The telephone's margin is an estimate.
"""
AS_PLAIN = ("noisy", "+noisy", "short", "+muffled")
"""These would be more lenient, but not with one background for everyone, or one pass phrase."""


def refit(write: bool) -> dict[str, Any]:
    channels = list(voice_cohort.clusters())
    clusters = [*channels, *voice_cohort.changed_clusters()]
    cohort = _cohort(clusters)
    if write:
        np.savez(FOLDER / "fitted.npz", speech_check=voice_cohort.speech_check(channels), **cohort)
    extractor = VoiceExtractor(samples.components().models)
    extractor.cohort, abroad = VoiceCohort(**cohort), copy(extractor)
    abroad.cohort = VoiceCohort(**_cohort([each for each in clusters if each.corpus == "librispeech"]))
    curves = fitted_curves(_pairs(abroad, "speechocean", True), _pairs(extractor, "librispeech", True))
    if write:
        (FOLDER / "curves.json").write_text(curves_to_json(curves))
    checks = {corpus: _pairs(extractor, corpus, False) for corpus in voice_cohort.CORPORA}
    checks["speechocean, left out of the cohort,"] = _pairs(abroad, "speechocean", False)
    return {
        f"{name} {condition or 'plain'}": _observed(curves[condition], pairs)
        for name, by_condition in checks.items()
        for condition, pairs in by_condition.items()
        if condition in curves and any(piece.size for piece in pairs.impostor)
    }


def _cohort(clusters: list[voice_cohort.Cluster]) -> dict[str, Any]:
    return {"centres": voice_cohort.centres(clusters), "change_check": voice_cohort.change_check(clusters)}


def fitted_curves(strangers: dict[str, Pairs], owners: dict[str, Pairs]) -> dict[str, Curve]:
    shapes = {
        condition: _shape(impostor, NARROWBAND_MARGIN if "narrowband" in condition else WIDEBAND_MARGIN)
        for condition, pairs in strangers.items()
        if condition not in AS_PLAIN
        and "muffled" not in condition
        and len(impostor := np.concatenate(pairs.impostor)) >= MIN_IMPOSTORS
    }
    shapes |= dict.fromkeys(AS_PLAIN, shapes[""]) | {"muffled": shapes["narrowband"]}
    curves = {}
    for condition, shape in sorted(shapes.items()):
        own = owners[condition.replace("+muffled", "").replace("muffled", "narrowband")]
        genuine = fit_genuine_scores(
            shape.score(np.concatenate(own.genuine)), np.concatenate(own.genuine_quality)
        )
        curves[condition] = replace(shape, name=f"{NAME}:{condition}".rstrip(":"), genuine=genuine)
    return curves


def _shape(impostor: Array, margin: float) -> Curve:
    """A normal distribution of Fisher's z, through the median and the 99th percentile.

    Higher quantiles of so few people would rest on one or two pairs of them.
    """
    middle, high = np.arctanh(np.quantile(impostor, [0.5, 0.99]))
    knots = np.tanh(middle + (high - middle) * norm.isf(10**-LEVELS) / norm.isf(0.01))
    knots += margin * np.minimum(LEVELS / 3, 1)
    measured_to = round(float(np.log10(len(impostor) / 10)), 3)
    return Curve("", tuple(knots.round(5).tolist()), tuple(LEVELS.tolist()), min(measured_to, 2.5))


def _pairs(extractor: VoiceExtractor, corpus: str, fitting: bool) -> dict[str, Pairs]:
    items = half("voice", corpus, fitting=fitting)
    clips = [decode_audio(path.read_bytes()) for item in items for path in item.files.values()]
    templates: list[Template | None] = []
    for number, variant in enumerate(VARIANTS):
        for at, clip in enumerate(clips):
            try:
                template = extractor.extract(variant(clip, np.random.default_rng([number, at])))
                templates.append(template if template.condition or not number else None)
            except Unusable:
                templates.append(None)
    copies = (len(VARIANTS), len(VARIANTS))
    genuine, impostor = (np.triu(np.tile(mask | mask.T, copies)) for mask in trial_masks(items))
    return gather(samples.pipeline(), extractor, templates, (genuine, impostor), defaultdict(Pairs))


def _observed(curve: Curve, pairs: Pairs) -> dict[str, Any]:
    scores = curve.score(np.concatenate(pairs.impostor))
    counts = {level: int((scores >= level).sum()) for level in (3, 4)}
    return {
        "impostor_pairs": len(scores),
        **{f"fmr_at_{level}": count / len(scores) for level, count in counts.items()},
        "holds": all(rate_bounds(count, len(scores))[0] <= 2 * 10**-level for level, count in counts.items()),
    }
