"""Compares two voices by what they don't share with a cohort.

A microphone, a room, a codec or an accent moves everyone's embedding the same way. The mean embedding of
a cluster of speakers who share one shows that way.
"""

from collections.abc import Sequence

import numpy as np

from biomux.sdk import Array, Template
from biomux_plugins.voice.pooling import pooled_length

USUAL_VARIANCE = 0.003
"""A direction in which the clusters' centres vary this much counts half."""
USUAL_CLUSTER_SHARE, NARROWBAND_CLUSTER_SHARE = 0.38, 0.48
"""Of an embedding, in the clusters' directions: as much as the curves allow for.

Above it, strangers' similarity rises about as fast as the share.
"""
POOLING_POWER = 0.6
"""Averaging windows to a vector of length L raises strangers' highest cosines by about L to minus this."""


class VoiceCohort:
    def __init__(self, centres: Array) -> None:
        centres = centres.astype(np.float64)
        variances, directions = np.linalg.eigh(centres.T @ centres / len(centres))
        self._damping = directions / np.sqrt(1 + variances / USUAL_VARIANCE)

    def similarities(self, probe: Template, references: Sequence[Template]) -> Array:
        """Never above the keys' cosine, on which a gallery's own curves may have been fitted."""
        templates = [probe, *references]
        keys = np.array([each.key for each in templates], np.float64)
        lengths = np.array([pooled_length(each) for each in templates])
        own = keys @ self._damping
        left = np.linalg.norm(own, axis=1)
        cosines = np.minimum(keys[1:] @ keys[0], own[1:] @ own[0] / (left[1:] * left[0]))
        pooled = np.minimum(cosines, cosines * (lengths[1:] * lengths[0]) ** POOLING_POWER)
        usual = [
            NARROWBAND_CLUSTER_SHARE if t.condition == "narrowband" else USUAL_CLUSTER_SHARE
            for t in templates
        ]
        distortion = np.maximum((1 - left**2) * lengths - usual, 0)
        similarities: Array = pooled - np.minimum(distortion[1:], distortion[0])
        return similarities
