"""Every pair of a condition's captures, as Compare scores them. A gallery's cohort can only lower a score."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.condition import Condition, unaltered
from biomux.engine.matching.comparison import compare_with
from biomux.evaluation.scoring import Acquired, as_trials, in_parallel
from biomux.sdk import Array
from biomux.storage.values import Subject

LEVELS = (2, 3, 4)
MISSED_BELOW = 4
ENOUGH_EXPECTED = 10
"""With fewer false matches expected, chance alone could double their number."""
TOLERANCE = 2


def measure_pairs(condition: Condition, acquired: Sequence[Acquired]) -> dict[str, Any]:
    """A refused capture is a miss for its owner, but its pairs don't count towards the false match rate."""
    genuine, impostor = condition.masks()
    scores = pair_scores(condition.references(acquired), acquired, genuine | impostor)
    strangers = scores[impostor & ~np.isnan(scores)]
    refusals = Counter(each.refusal for each in acquired if each.refusal)
    figures = {
        "captures": len(acquired),
        "refused": refusals.total() / len(acquired),
        "reasons": dict(refusals),
        "impostor_pairs": len(strangers),
        "verify": {f"score_{level}": against_stated(strangers >= level, 10.0**-level) for level in LEVELS},
    }
    if genuine.any():
        figures["missed"] = _missed(scores[genuine])
        if condition.alter is not unaltered:
            clean = condition.references(condition.acquired(unaltered))
            figures["missed_against_clean"] = _missed(pair_scores(clean, acquired, genuine)[genuine])
    return figures


def pair_scores(references: Sequence[Acquired], probes: Sequence[Acquired], wanted: Array) -> Array:
    """[reference, probe], NaN where a pair is not wanted or a capture was refused."""
    subjects = [Subject("", tuple(e for part in each.take for e in part.entries())) for each in references]
    scores = np.full(wanted.shape, np.nan)

    def score(probe: int) -> None:
        if probes[probe].take and len(rows := np.flatnonzero(wanted[:, probe])):
            chosen = [subjects[row] for row in rows]
            scores[rows, probe] = compare_with(samples.pipeline(), probes[probe].take, chosen).fused

    list(in_parallel("comparing", score, range(len(probes))))
    return scores


def against_stated(false_matches: Array, rate: float) -> dict[str, Any]:
    """`ratio` is observed over stated. It is None where the trials are too few to tell.

    Even then the rate fails if the false matches exceed twice the expected number by more than chance explains.
    """
    observed, expected = int(false_matches.sum()), len(false_matches) * rate
    return {
        "observed": observed,
        "expected": round(expected, 2),
        "ratio": round(observed / expected, 2) if expected >= ENOUGH_EXPECTED else None,
        "holds": observed <= TOLERANCE * expected + (expected < ENOUGH_EXPECTED) * (2 + 2 * expected**0.5),
    }


def _missed(genuine: Array) -> float:
    return float(np.mean(as_trials(genuine) < MISSED_BELOW))
