"""A binary description of what surrounds each minutia, whatever the print's rotation.

As in a cylinder code, a disc of 64 spots turns with the minutia, and each word holds a bit a spot:
whether the spot is in the print, which way the minutiae near it point, and which way its ridges run.
"""

import numpy as np
from numba import njit

from biomux.sdk import Array
from biomux.sdk.bits import popcount
from biomux_plugins.fingerprint.extraction.prints import Print, field_at

_HEADING_WORDS = 4
_FLOW_WORDS = 4
WORDS = 1 + _HEADING_WORDS + _FLOW_WORDS

_RADIUS = 90.0
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_SPOTS = _RADIUS * ((np.arange(64) + 1.5) / 65) ** 0.55 * np.exp(1j * _GOLDEN_ANGLE * np.arange(64))
_REACH = 12.0 + 0.08 * np.abs(_SPOTS)  # skin stretches, so far spots are wider
_LEAST_CLARITY = 0.1
_LEAST_RELIABILITY = 0.12
# Every count starts from a few bits that are as unlike as strangers'.
_DOUBT_SHARED, _DOUBT_HELD = np.float32(10), np.float32(30)
_DOUBT_BENT, _DOUBT_SPOTS = 5, 6
_BEND_COST = np.float32(3)
# Each spot has thresholds of its own, so that a small turn flips a few bits, never all or none.
_FLOW_AXES = np.exp(
    1j * np.pi * (np.arange(_FLOW_WORDS)[:, None, None] + np.arange(64) * 0.382 % 1) / _FLOW_WORDS
)


def cylinders(finger: Print) -> Array:
    """`WORDS` x minutiae, uint64."""
    places, angles, _, reliabilities = finger.minutiae
    headings = np.exp(1j * angles)
    spots = places[:, None] + headings[:, None] * _SPOTS
    flow = field_at(finger.flow, spots) * headings[:, None].conj() ** 2
    inside = np.abs(flow) > _LEAST_CLARITY
    neighbours = _neighbour_bits(places, headings, spots, reliabilities > _LEAST_RELIABILITY)
    bits = np.concatenate([inside[None], neighbours, (flow * _FLOW_AXES).real > 0]) & inside
    return np.packbits(bits, axis=-1, bitorder="little").view("<u8")[..., 0]


@njit(cache=True, nogil=True)
def _neighbour_bits(places: Array, headings: Array, spots: Array, reliable: Array) -> Array:
    bits = np.zeros((_HEADING_WORDS, len(places), len(_SPOTS)), np.bool_)
    for own in range(len(places)):
        for other in range(len(places)):
            apart = places[other] - places[own]
            if (
                other == own
                or not reliable[other]
                or apart.real**2 + apart.imag**2 > (_RADIUS + _REACH[-1]) ** 2
            ):
                continue
            turn = headings[other] * headings[own].conjugate()
            ahead, left = int(turn.real + turn.imag > 0), 2 + int(turn.real - turn.imag > 0)
            for spot in range(len(_SPOTS)):
                miss = places[other] - spots[own, spot]
                if miss.real**2 + miss.imag**2 < _REACH[spot] ** 2:
                    bits[ahead, own, spot] = bits[left, own, spot] = True
    return bits


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def cylinder_likeness(probe: Array, reference: Array) -> Array:
    """Probe x reference minutiae, from 0 to 1. Discs that share few spots can't be very alike."""
    likeness = np.empty((probe.shape[1], reference.shape[1]), np.float32)
    for own in range(probe.shape[1]):
        for other in range(reference.shape[1]):
            inside = probe[0, own] & reference[0, other]
            shared = held = bent = np.uint64(0)
            for word in range(1, 1 + _HEADING_WORDS):
                shared += popcount(probe[word, own] & reference[word, other])
                held += popcount((probe[word, own] | reference[word, other]) & inside)
            for word in range(1 + _HEADING_WORDS, WORDS):
                bent += popcount((probe[word, own] ^ reference[word, other]) & inside)
            both, either = np.float32(np.int32(shared)), np.float32(np.int32(held))
            neighbours = (both + both + _DOUBT_SHARED) / (both + either + _DOUBT_HELD)
            bend = np.float32(np.int32(bent) + _DOUBT_BENT) / np.float32(
                np.int32(popcount(inside)) + _DOUBT_SPOTS
            )
            likeness[own, other] = neighbours / (np.float32(1) + _BEND_COST * bend * bend)
    return likeness
