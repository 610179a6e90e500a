"""Discounts the agreement that a printed lens or a dirty sensor could explain."""

import numpy as np

from biomux.sdk import Array

STRANGERS = 5.5
"""The median similarity of different eyes."""
INNER_LEAD = 3.2
"""Added to the inner rings' similarity, it gives strangers in one lens about the usual tail."""
INNER_BEYOND_CHANCE, INNER_GAIN = 6.9, 4.0
SAME_PLACE = 0.05
"""In iris diameters. Pupils that lie further apart on the sensor put its dirt on different parts of the code."""
SAME_PLACE_DISCOUNT, UNKNOWN_PLACE_DISCOUNT = 0.33, 0.12
INK_CAUTION = 1.65
"""Multiplies the odds of ink. The eyes that are easiest to take for bare are still alike in one lens."""
MOST_OVER_BARER = 2.7


def discounted(whole: Array, inner: Array, place: Array, places: Array) -> Array:
    """A place is the pupil's x and y in the capture, and the iris's diameter; or zeros, if unknown."""
    # A lens leaves the iris bare round the pupil, so that part must bear the rest out.
    borne_out = inner + INNER_LEAD + INNER_GAIN * np.maximum(inner - INNER_BEYOND_CHANCE, 0)
    diameters = np.minimum(place[2], places[:, 2])
    apart = np.hypot(*(places[:, :2] - place[:2]).T) / np.maximum(SAME_PLACE * diameters, 1)
    discount = np.where(diameters > 0, SAME_PLACE_DISCOUNT * np.exp(-(apart**2)), UNKNOWN_PLACE_DISCOUNT)
    similarities: Array = np.minimum(whole - discount * np.maximum(whole - STRANGERS, 0), borne_out)
    return similarities


def without_ink(similarities: Array, odds: float, their_odds: Array) -> Array:
    """Takes off the share that a print on both eyes could explain. A lens on one eye makes no strangers alike."""
    barer = np.minimum(odds, their_odds)
    both = INK_CAUTION * np.minimum(np.sqrt(odds * their_odds), MOST_OVER_BARER * barer)
    left: Array = similarities - both / (1 + both) * np.maximum(similarities - STRANGERS, 0)
    return left
