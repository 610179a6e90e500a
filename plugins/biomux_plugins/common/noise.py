"""Takes a sensor's speckles and grain out of a grey picture, and leaves a clean one as it is."""

import cv2
import numpy as np

from biomux.sdk import Array

_SPECKLE_JUMP = 30
_SPECKLED_SHARE = (0.002, 0.1)
"""Fewer are left alone, and more can't be mended."""
_MIN_GRAIN = 5.0
"""In grey levels. Less does no harm."""
_MIN_SIGNAL = 0.09
"""Between blurs of 3 and 6 pixels, white noise alone leaves 0.063 of its strength."""
_CURVATURE = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
"""Cancels shading and straight lines, and multiplies white noise by 6."""


def despeckled(grey: Array) -> Array:
    """Lone black or white pixels take their neighbours' median."""
    fewest, most = _SPECKLED_SHARE
    extreme = (grey == 0) | (grey == 255)
    if np.count_nonzero(extreme) <= fewest * grey.size:
        return grey
    middle = cv2.medianBlur(np.ascontiguousarray(grey), 3)
    alike = [cv2.boxFilter((grey == level).view(np.uint8), -1, (3, 3), normalize=False) for level in (0, 255)]
    speckles = (
        extreme & (np.where(grey, alike[1], alike[0]) <= 3) & (cv2.absdiff(grey, middle) > _SPECKLE_JUMP)
    )
    return np.where(speckles, middle, grey) if fewest < speckles.mean() < most else grey


def denoised(grey: Array) -> Array:
    """Despeckled, and smoothed if it is grainy."""
    grey = despeckled(grey)
    centre = grey[tuple(slice(max(size // 2 - 64, 0), size // 2 + 64) for size in grey.shape)]
    grain = np.median(np.abs(cv2.filter2D(centre, cv2.CV_32F, _CURVATURE))) / (6 * 0.6745)
    if grain <= _MIN_GRAIN:
        return grey
    fine, coarse = (cv2.GaussianBlur(centre.astype(np.float32), (0, 0), sigma) for sigma in (3, 6))
    if (fine - coarse).std() < _MIN_SIGNAL * grain:  # smoothed, pure noise would pass for skin
        return grey
    return cv2.GaussianBlur(grey, (0, 0), min(np.sqrt(grain / 7), 2))
