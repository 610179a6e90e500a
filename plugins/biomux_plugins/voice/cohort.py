"""Compares two voices by what they don't share with a cohort.

A microphone, a room, a codec or an accent moves everyone's embedding the same way. The mean embedding of
a cluster of speakers who share one shows that way. A changed voice, such as one at a wrong speed, is also less
its own: the network never heard the like, and tells such voices apart poorly.
"""

from collections.abc import Sequence

import numpy as np

from biomux.sdk import Array, Template
from biomux_plugins.voice.pooling import pooled_length

COSINE_VARIANCE, SIGN_VARIANCE = 0.01, 0.003
"""A direction in which the centres vary this much counts half: in the cosine, and in the signs of distortion.

Every direction holds some of a speaker's own voice too, so the cosine is damped less.
"""
USUAL_SHARE, NARROWBAND_SHARE, SHARE_COST = 0.405, 0.475, 1.8
"""Of an embedding, in the centres' directions: as much as the curves allow for, and the cost of more."""
USUAL_CHANGE_ODDS, CHANGE_COST = -0.8, 0.04
"""Likewise for the log odds of a changed voice."""
USUAL_LIKENESS, LIKENESS_COST = 0.075, 0.55
"""Likewise for the product of both embeddings' cosines to one centre. A rare fault is hardly damped."""
DOUBTFUL_DISCOUNT, DOUBT_FADES = 0.04, (0.45, 0.53)
"""Some clean voices earn this much by chance. It comes off only at similarities that could be a match."""
POOLING_POWER = 0.6
"""Averaging windows to a vector of length L raises strangers' highest cosines by about L to minus this."""


class VoiceCohort:
    def __init__(self, centres: Array, change_check: Array) -> None:
        centres = centres.astype(np.float64)
        variances, self._directions = np.linalg.eigh(centres.T @ centres / len(centres))
        self._cosine_gains, self._sign_gains = (
            (1 + variances / each) ** -0.5 for each in (COSINE_VARIANCE, SIGN_VARIANCE)
        )
        self._centres = _unit_rows(centres @ self._directions * self._sign_gains).astype(np.float32)
        self._change_check = change_check

    def change_odds(self, keys: Array) -> Array:
        """The log odds that a voice was changed in speed, pitch or timbre."""
        odds: Array = keys @ self._change_check[:-1] + self._change_check[-1]
        return odds

    def cosines(self, keys: Array) -> Array:
        """Of the first key to the others. Never above the plain one, which a gallery may be calibrated on."""
        own = _unit_rows(keys @ self._directions * self._cosine_gains)
        cosines: Array = np.minimum(keys[1:] @ keys[0], own[1:] @ own[0])
        return cosines

    def similarities(self, probe: Template, references: Sequence[Template]) -> Array:
        templates = [probe, *references]
        keys = np.array([each.key for each in templates], np.float64)
        lengths = np.array([pooled_length(each) for each in templates])
        narrowband = np.array([each.condition == "narrowband" for each in templates])
        cosines = self.cosines(keys)
        pooled = np.minimum(cosines, cosines * (lengths[1:] * lengths[0]) ** POOLING_POWER)
        discounts = self._discounts(keys, lengths, narrowband)
        spared = np.interp(pooled, DOUBT_FADES, (DOUBTFUL_DISCOUNT, 0))
        similarities: Array = pooled - np.maximum(discounts - spared, 0)
        return similarities

    def _discounts(self, keys: Array, lengths: Array, narrowband: Array) -> Array:
        """For the first key and each other one. A sign is averaged over the two, since one alone is noisy."""
        own = keys @ self._directions * self._sign_gains
        shares = (1 - (own**2).sum(axis=1)) * lengths - np.where(narrowband, NARROWBAND_SHARE, USUAL_SHARE)
        odds = self.change_odds(keys * lengths[:, None]) - USUAL_CHANGE_ODDS
        nearness = np.maximum((_unit_rows(own) * lengths[:, None]).astype(np.float32) @ self._centres.T, 0)
        excesses = [
            (shares[1:] + shares[0]) / 2,
            (odds[1:] + odds[0]) / 2,
            (nearness[1:] * nearness[0]).max(axis=1) - USUAL_LIKENESS,
        ]
        discounts: Array = np.dot((SHARE_COST, CHANGE_COST, LIKENESS_COST), np.maximum(excesses, 0))
        return discounts


def _unit_rows(vectors: Array) -> Array:
    rows: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return rows
