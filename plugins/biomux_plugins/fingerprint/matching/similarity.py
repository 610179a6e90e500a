"""The similarity of two prints: the evidence for and against their best alignment."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log

import numpy as np

from biomux.sdk import Array
from biomux_plugins.fingerprint.matching.chance import (
    commonness,
    fixed_pairs,
    one_platen,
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

_SEEDS = 2
"""In each direction."""
_HOPELESS = -8.0
"""Most strangers stay below this in the first direction, and owners who do gain nothing from the second."""
_ZOOM_STEP = 0.06
_DOUBT_MINUTIAE = 4
_WEIGHTS = np.array(
    [
        0.57,  # log odds of the pairs' places and headings
        0.1,  # likeness of the pairs' surroundings
        0.15,  # pairs of one kind, less pairs of two kinds
        0.17,  # log of the seed's support
        6.4,  # share of the overlap's minutiae that are paired
        -0.7,  # unpaired minutiae
        0.24,  # width of the overlap in cells, since ridges that agree in having no minutia are evidence too
        -17.0,  # difference in ridge direction
        -50.0,  # difference in ridge spacing
        -0.4,  # log of the number of pairs that chance could choose from
    ]
)
"""Rounded from a logistic regression, but for the last: a steeper one lets tiny prints match strangers."""

_Side = tuple[Array, Array, Array]
"""A packed print, its minutiae and its field."""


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
    words, points, field = parts(packed)
    probe, common = (packed, points, field), commonness(words, points, field)
    cells, best = anchored_cells(points, field), np.full(len(ends), -1e9)
    for index in range(len(ends)):
        its_packed = references[ends[index - 1] if index else 0 : ends[index]]
        its_words, its_points, its_field = parts(its_packed)
        reference, likeness = (its_packed, its_points, its_field), cylinder_likeness(words, its_words)
        # The smaller print first: a large one's minutiae find false mates that crowd out the true seeds.
        smaller = points.shape[1] <= its_points.shape[1]
        for forth in (smaller, not smaller):
            if forth:
                evidence = _laid_on(probe, cells, reference, likeness)
            else:
                evidence = _laid_on(
                    reference, anchored_cells(its_points, its_field), probe, likeness.T.copy()
                )
            best[index] = max(best[index], evidence)
            if evidence < _HOPELESS:
                break
        best[index] -= (common + commonness(its_words, its_points, its_field)) / 2
    return best


@compiled
def _laid_on(moved: _Side, cells: Array, still: _Side, likeness: Array) -> float:
    """The evidence of the best warp from one print to the other."""
    (packed, probe, _), (its_packed, reference, its_field) = moved, still
    frame, its_frame = frame_of(packed), frame_of(its_packed)
    places, depths = places_in_frame(probe, frame, its_frame), (depth_of(packed), depth_of(its_packed))
    owns, others, doubts = seed_pairs(likeness, probe, reference)
    best, doubt = -1e9, 0.0
    for _ in range(_SEEDS):
        seed = least(doubts, len(doubts))
        mates, warp, odds = grow_pairs(probe, reference, owns[seed], others[seed])
        paired, alike, kinds = _pair_sums(likeness, probe, reference, mates)
        width, bend, spacing, covered = ridge_differences(cells, warp, its_field)
        unpaired = unpaired_weight(probe, reference, mates, warp, its_field, covered)
        share, support = paired / (paired + unpaired + _DOUBT_MINUTIAE), -log(np.float64(doubts[seed]))
        terms = (odds, alike, kinds, support, share, unpaired, width, bend, spacing, log(likeness.size))
        fixed = fixed_pairs(warp, places, mates)
        if 3 * fixed > paired and one_platen(frame, its_frame):
            # Later seeds keep it: they pair the same residue, only worse.
            doubt = residue_doubt(reference, probe, places, depths)
        total = -sensor_evidence(fixed, paired, unpaired, bend, doubt)
        for term in range(len(terms)):
            total += terms[term] * _WEIGHTS[term]
        best = max(best, total)
        for each in range(len(doubts)):
            if mates[owns[each]] == others[each]:
                doubts[each] = 1e9  # as a seed, it would lead to the same alignment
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
