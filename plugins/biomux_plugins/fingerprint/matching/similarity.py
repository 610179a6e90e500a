"""The similarity of two prints: the evidence for and against their best alignment."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log

import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.matching.chance import (
    commonness,
    fixed_pairs,
    places_in_frame,
    residue_doubt,
    sensor_evidence,
)
from biomux_plugins.fingerprint.matching.cylinders import cylinder_likeness
from biomux_plugins.fingerprint.matching.layout import (
    KIND,
    RELIABILITY,
    depth_of,
    frame_of,
    pack,
    parts,
    scale_of,
    unpack,
)
from biomux_plugins.fingerprint.matching.overlap import anchored_cells, ridge_differences, unpaired_weight
from biomux_plugins.fingerprint.matching.pairing import compiled, grow_pairs, least, seed_pairs

_SEEDS = 4
_ZOOM_STEP = 0.06
_DOUBT_MINUTIAE = 4
_WEIGHTS = np.array(
    [
        0.37,  # log odds of the pairs' places and headings
        0.25,  # likeness of the pairs' surroundings
        0.27,  # pairs of one kind, less pairs of two kinds
        0.32,  # log of the seed's support
        7.0,  # share of the overlap's minutiae that are paired
        -0.28,  # unpaired minutiae
        -11.0,  # difference in ridge direction
        -45.0,  # difference in ridge spacing
        -0.4,  # log of the number of pairs that chance could choose from
    ]
)
"""Rounded from a logistic regression, but for the last: a steeper one lets tiny prints match strangers."""


def similarities(probe: bytes, references: Sequence[bytes]) -> Array:
    true_scale, period = scale_of(probe)
    by_zoom = defaultdict(list)
    for index, reference in enumerate(references):
        its_scale, its_period = scale_of(reference)
        # An estimated dpi is off by as much as the finger's ridges are unusual, which the other print shows.
        differs = its_scale != true_scale and period and its_period
        by_zoom[round(log(its_period / period) / _ZOOM_STEP) if differs else 0].append(index)
    found = np.empty(len(references))
    for steps, indices in by_zoom.items():
        zoomed = pack(unpack(probe).zoomed(exp(steps * _ZOOM_STEP))) if steps else probe
        chosen = [references[index] for index in indices]
        joined, ends = np.frombuffer(b"".join(chosen), np.uint8), np.cumsum([len(each) for each in chosen])
        found[indices] = _best_alignments(np.frombuffer(zoomed, np.uint8), joined, ends)
    return found


@compiled
def _best_alignments(packed: Array, references: Array, ends: Array) -> Array:
    words, probe, field = parts(packed)
    cells, frame, common = anchored_cells(probe, field), frame_of(packed), commonness(words, field)
    best = np.full(len(ends), -1e9)
    for index in range(len(ends)):
        its_packed = references[ends[index - 1] if index else 0 : ends[index]]
        its_words, reference, its_field = parts(its_packed)
        places = places_in_frame(reference, frame_of(its_packed), frame)
        depth, doubt = max(depth_of(packed), depth_of(its_packed)), 0.0
        likeness = cylinder_likeness(words, its_words)
        owns, others, doubts = seed_pairs(likeness, probe, reference)
        for _ in range(_SEEDS):
            seed = least(doubts, len(doubts))
            mates, warp, odds = grow_pairs(probe, reference, owns[seed], others[seed])
            paired, alike, kinds = _pair_sums(likeness, probe, reference, mates)
            bend, spacing, covered = ridge_differences(cells, warp, its_field)
            unpaired = unpaired_weight(probe, reference, mates, warp, its_field, covered)
            share, support = paired / (paired + unpaired + _DOUBT_MINUTIAE), -log(np.float64(doubts[seed]))
            terms = (odds, alike, kinds, support, share, unpaired, bend, spacing, log(likeness.size))
            fixed = fixed_pairs(probe, places, mates)
            if 2 * fixed > paired:  # later seeds keep it: they pair the same residue, only worse
                doubt = residue_doubt(probe, reference, places, depth)
            total = -sensor_evidence(fixed, paired, unpaired, bend, doubt)
            for term in range(len(terms)):
                total += terms[term] * _WEIGHTS[term]
            best[index] = max(best[index], total)
            for each in range(len(doubts)):
                if mates[owns[each]] == others[each]:
                    doubts[each] = 1e9  # as a seed, it would lead to the same alignment
        best[index] -= (common + commonness(its_words, its_field)) / 2
    return best


@compiled
def _pair_sums(likeness: Array, probe: Array, reference: Array, mates: Array) -> tuple[float, float, float]:
    paired = alike = kinds = 0.0
    for own, other in enumerate(mates):
        if other >= 0:
            paired += 1
            alike += likeness[own, other]
            if probe[KIND, own] and reference[KIND, other]:
                trust = min(probe[RELIABILITY, own], reference[RELIABILITY, other])
                kinds += trust if probe[KIND, own] == reference[KIND, other] else -trust
    return paired, alike, kinds
