"""Compares two voices by what they don't share with a cohort.

A microphone, a room, a codec or an accent moves everyone's embedding the same way. The mean embedding of
a cluster of speakers who share one shows that way. A changed voice, such as one at a wrong speed, is also less
its own: the network never heard the like, and tells such voices apart poorly.
"""

from collections.abc import Sequence

import numpy as np

from biomux.sdk import Array, Template
from biomux_plugins.voice.pooling import pooled_length

USUAL_VARIANCE = 0.003
"""A direction in which the clusters' centres vary this much counts half."""
USUAL_CLUSTER_SHARE, NARROWBAND_CLUSTER_SHARE = 0.34, 0.43
"""Of an embedding, in the clusters' directions: as much as the curves allow for.

Above it, strangers' similarity rises about as fast as the share.
"""
USUAL_CHANGE_ODDS, CHANGE_COST = -2.0, 0.025
"""The log odds of a changed voice that the curves allow for, and the similarity that each one more costs."""
POOLING_POWER = 0.6
"""Averaging windows to a vector of length L raises strangers' highest cosines by about L to minus this."""


class VoiceCohort:
    def __init__(self, centres: Array, change_check: Array) -> None:
        centres = centres.astype(np.float64)
        variances, directions = np.linalg.eigh(centres.T @ centres / len(centres))
        self._damping = directions / np.sqrt(1 + variances / USUAL_VARIANCE)
        self._change_check = change_check

    def change_odds(self, keys: Array) -> Array:
        """The log odds that a voice was changed in speed, pitch or timbre."""
        odds: Array = keys @ self._change_check[:-1] + self._change_check[-1]
        return odds

    def change_costs(self, keys: Array) -> Array:
        """A pair's similarity loses the lower of its two."""
        costs: Array = CHANGE_COST * np.maximum(self.change_odds(keys) - USUAL_CHANGE_ODDS, 0)
        return costs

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
        change = self.change_costs(keys * lengths[:, None])
        similarities: Array = pooled - sum(np.minimum(each[1:], each[0]) for each in (distortion, change))
        return similarities
