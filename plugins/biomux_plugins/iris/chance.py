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
INK_LEAD = 6.0
"""The similarity that faint ink explains for each e-fold rise in its odds. Bold ink explains more still."""
MOST_INK_LEAD = 32.0
"""Strangers in a lens that isn't refused reach a similarity of about 41. An even iris that looks inked goes higher."""
MOST_OVER_BARER = 12.0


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
    """Takes off the lead that a print on both eyes could explain. A lens on one eye makes no strangers alike.

    Odds of zero are unknown, and the other eye's stand in for them.
    """
    own, theirs = odds or their_odds, np.where(their_odds > 0, their_odds, odds)
    both = np.minimum(np.sqrt(own * theirs), MOST_OVER_BARER * np.minimum(own, theirs))
    boldness = np.log1p(both)
    explained = np.minimum(boldness * (INK_LEAD + boldness), MOST_INK_LEAD)
    left: Array = similarities - np.clip(similarities - STRANGERS, 0, explained)
    return left
