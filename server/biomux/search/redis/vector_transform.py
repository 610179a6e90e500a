"""Turns a gallery's keys by a secret rotation before Redis sees them.

A rotation keeps every cosine, so search is unchanged, and keys of two galleries can't be compared directly.
It is not irreversible: the secret undoes it, and so do as many known pairs as a key has dimensions.
"""

import hashlib
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from biomux.sdk import Array


def transformed(secret: bytes, space: str, key: Array) -> bytes:
    turned: Array = _rotation(secret, space, len(key)) @ key.astype(np.float32)
    return turned.astype("<f4").tobytes()


@lru_cache(maxsize=64)
def _rotation(secret: bytes, space: str, width: int) -> Array:
    # Drawn from a hash, as NumPy's generators are neither secret nor the same in every release.
    draws = np.frombuffer(hashlib.shake_256(secret + space.encode()).digest(4 * width * width), "<u4")
    axes, triangle = np.linalg.qr(ndtri((draws + 0.5) / 2**32).reshape(width, width))
    rotation: Array = (axes * np.sign(np.diag(triangle))).astype(np.float32)  # the signs make it unique
    return rotation
