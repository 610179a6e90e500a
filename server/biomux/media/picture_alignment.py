"""Filters grey pictures, and lays one on another."""

import cv2
import numpy as np

from biomux.sdk import Array

_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 2e-4)


def refined(start: Array, one: Array, other: Array, one_mask: Array, other_mask: Array) -> Array:
    """An affine transform or a perspective, as `start` is."""
    kind = cv2.MOTION_AFFINE if len(start) == 2 else cv2.MOTION_HOMOGRAPHY
    try:
        return cv2.findTransformECCWithMask(one, other, one_mask, other_mask, start.copy(), kind, _STEPS, 1)[
            1
        ]
    except cv2.error:  # how OpenCV says that the two have nothing in common
        return start


def warped(values: Array, perspective: Array, like: Array) -> Array:
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    return cv2.warpPerspective(
        values, perspective, like.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def band(grey: Array) -> Array:
    values = grey.astype(np.float32)
    passed: Array = blurred(values, 0.8) - blurred(values, 2.2)
    return passed


def blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def flow(one: Array, other: Array, shared: Array, *, reach: float, damping: float) -> tuple[Array, Array]:
    """Across and down, by Lucas and Kanade: how far each pixel of `one` has moved in `other`."""
    across, down = (cv2.Sobel(one + other, -1, *order, scale=1 / 16) * shared for order in ((1, 0), (0, 1)))
    change = one - other
    xx, xy, yy, xt, yt = (
        blurred(product, reach)
        for product in (across**2, across * down, down**2, across * change, down * change)
    )
    least = damping * np.mean((xx + yy)[shared]) + 1e-6
    xx, yy = xx + least, yy + least
    return (yy * xt - xy * yt) / (xx * yy - xy**2), (xx * yt - xy * xt) / (xx * yy - xy**2)
