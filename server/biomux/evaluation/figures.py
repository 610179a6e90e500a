"""The error rates of scored takes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biomux.evaluation.datasets import trial_masks
from biomux.evaluation.scoring import Acquired, Scored, as_trials
from biomux.evidence.rates import equal_error_rate, fnmr_at_fmr, rate_bounds
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE, threshold
from biomux.sdk import Array

LEVELS = (2, 3, 4, 5)
SEARCH_RATES = (1e-1, 1e-2, FALSE_POSITIVE_RATE)


@dataclass(frozen=True)
class Searches:
    """Each subject's first take is the reference, and every other take a probe."""

    scores: Array
    """Probes x references."""
    owner: Array
    """Each probe's own reference."""
    is_trial: Array
    """False for a probe from the sitting of its reference."""

    @staticmethod
    def of(scored: Scored, genuine: Array) -> "Searches":
        _, firsts, owners = np.unique(
            [item.subject for item in scored.items], return_index=True, return_inverse=True
        )
        both_ways = np.fmax(scored.fused[:, firsts], scored.fused[firsts].T)
        return Searches(as_trials(both_ways), owners, genuine[firsts[owners], np.arange(len(owners))])

    def ranks(self) -> Array:
        """Of the true reference, from 1. A tie counts against it."""
        scores, owner = self.scores[self.is_trial], self.owner[self.is_trial]
        ranks: Array = (scores >= scores[np.arange(len(owner)), owner][:, None]).sum(axis=1)
        return ranks

    def open_set(self) -> dict[str, Any]:
        """Every other subject is enrolled; all takes of the rest are strangers."""
        scores, enrolled = self.scores[:, ::2], self.owner % 2 == 0
        mated, strangers = enrolled & self.is_trial, scores[~enrolled].max(axis=1)
        found = np.where(scores.argmax(axis=1) * 2 == self.owner, scores.max(axis=1), -np.inf)[mated]
        needed = {rate: threshold(rate, scores.shape[1]) for rate in SEARCH_RATES}
        return {
            "enrolled": scores.shape[1],
            "mated_searches": len(found),
            "stranger_searches": len(strangers),
            "at_stated_rate": {
                _rate(rate): {"fnir": _share(found < score), "fpir": _share(strangers >= score)}
                for rate, score in needed.items()
            },
        }


def figures(scored: Scored) -> dict[str, Any]:
    """As docs/accuracy.md defines them. A rate with no trials behind it is None."""
    is_genuine, is_impostor = trial_masks(scored.items)
    genuine, impostor = as_trials(scored.fused[is_genuine]), as_trials(scored.fused[is_impostor])
    searches = Searches.of(scored, is_genuine)
    return {
        "subjects": searches.scores.shape[1],
        **_acquisition(scored.acquired),
        "genuine_pairs": len(genuine),
        "impostor_pairs": len(impostor),
        "eer": equal_error_rate(genuine, impostor) if len(genuine) else None,
        "fnmr_at_fmr": {
            _rate(10.0**-level): fnmr_at_fmr(genuine, impostor, 10.0**-level)
            if len(genuine) and len(impostor) >= 10**level
            else None
            for level in LEVELS
        },
        "at_score": {str(level): _at_score(genuine, impostor, level) for level in LEVELS},
        "rank_1": _share(searches.ranks() == 1),
        "open_set": searches.open_set(),
    }


def group_figures(scored: Scored, group_of: Mapping[str, str]) -> dict[str, Any]:
    """Of the pairs within each group, in order of name. `group_of` may lack subjects."""
    members: dict[str, list[int]] = {group: [] for group in sorted(set(group_of.values()))}
    for at, item in enumerate(scored.items):
        if item.subject in group_of:
            members[group_of[item.subject]].append(at)
    return {group: _of_group(scored, places) for group, places in members.items()}


def _of_group(scored: Scored, places: list[int]) -> dict[str, Any]:
    items, scores = [scored.items[at] for at in places], scored.fused[np.ix_(places, places)]
    is_genuine, is_impostor = trial_masks(items)
    # Only strangers who were compared count, or refusals would flatter a group's false match rate.
    genuine, impostor = as_trials(scores[is_genuine]), scores[is_impostor & ~np.isnan(scores)]
    return {
        "subjects": len({item.subject for item in items}),
        **_acquisition([scored.acquired[at] for at in places]),
        "genuine_pairs": len(genuine),
        "impostor_pairs": len(impostor),
        "at_score": {str(level): _at_score(genuine, impostor, level) for level in LEVELS},
    }


def _acquisition(acquired: Sequence[Acquired]) -> dict[str, Any]:
    refusals = Counter(each.refusal for each in acquired if each.refusal)
    return {
        "captures": len(acquired),
        "failure_to_acquire": refusals.total() / len(acquired),
        "unusable": dict(refusals),
    }


def _at_score(genuine: Array, impostor: Array, level: int) -> dict[str, Any]:
    fmr, false_matches = _share(impostor >= level), int((impostor >= level).sum())
    return {
        "fmr": fmr,
        "fmr_lower_bound": rate_bounds(false_matches, len(impostor))[0],
        "false_matches": false_matches,
        "observed_over_stated": None if fmr is None else fmr * 10**level,
        "fnmr": _share(genuine < level),
    }


def _share(events: Array) -> float | None:
    return float(events.mean()) if len(events) else None


def _rate(rate: float) -> str:
    return f"{rate:.0e}".replace("e-0", "e-")
