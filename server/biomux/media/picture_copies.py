"""Tells a copy of a picture from another picture of the same thing.

One change of perspective lays a copy on its original. Between two real captures, parts have moved by
themselves: lids, lips, skin, or the head in depth.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from biomux.media.picture_alignment import band, blurred, flow, refined, warped
from biomux.media.retouched_copies import is_retouched
from biomux.sdk import Array

LEAST_CORRELATION = 0.8
MOST_MOTION = (0.08, 0.95)
"""In pixels, and what noise adds for each unit of correlation that is lost. A head that is held still moves more."""
MOST_MOTION_AT_REST = (0.05, 0.6)
"""A hand that rests on a sensor moves far less than a head."""
MOST_CHANGE_BY_SAVING = 0.3
"""In grey levels, between thumbnails."""
WORKING_SIDE = 256
_KEYPOINTS, _LEAST_MATCHES = 400, 6
_LEAST_PIXELS = 1000
_EXTRA_BLURS = (0.6, 0.9, 1.3, 1.8, 2.5)


class Agreement(NamedTuple):
    correlation: float
    motion: float


@dataclass(frozen=True, eq=False)
class Picture:
    grey: Array
    shown: Array
    """0 where the pixels are only padding."""
    posed: bool
    """If so, a copy or its mirror image lies nearly in place already."""
    at_rest: bool = False

    @staticmethod
    def whole(grey: Array, *, at_rest: bool) -> "Picture":
        scale = min(WORKING_SIDE / max(grey.shape), 1)
        size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        return Picture(small, np.ones_like(small), posed=False, at_rest=at_rest)

    @staticmethod
    def in_pose(grey: Array, *, at_rest: bool) -> "Picture":
        """The padding takes the nearest pixels' shades, or the edge of a crop would count as detail."""
        shown = cv2.erode((grey > 0).astype(np.uint8), np.ones((3, 3)))
        rows, columns = distance_transform_edt(shown == 0, return_distances=False, return_indices=True)
        return Picture(grey[rows, columns], shown, posed=True, at_rest=at_rest)

    @cached_property
    def mirrored(self) -> "Picture":
        return Picture(cv2.flip(self.grey, 1), cv2.flip(self.shown, 1), self.posed)

    @cached_property
    def inside(self) -> Array:
        return cv2.erode(self.shown, np.ones((9, 9)), borderValue=[0])

    @cached_property
    def detail(self) -> Array:
        detail = self.grey - blurred(self.grey.astype(np.float32), 4)
        even: Array = detail / np.sqrt(blurred(detail**2, 8) + 4)
        return even

    @cached_property
    def keypoints(self) -> tuple[Array, Array]:
        evened = (128 + 40 * self.detail).clip(0, 255).astype(np.uint8)
        points, descriptors = cv2.SIFT.create(_KEYPOINTS).detectAndCompute(evened, None)
        return np.array([point.pt for point in points]), descriptors

    def is_copy_of(self, original: "Picture") -> bool:
        if _is_saved_again(self, original):
            return True
        base, for_noise = MOST_MOTION_AT_REST if self.at_rest else MOST_MOTION
        for laid, shared in _overlays(self, original):
            correlation, motion = _agreement(original.grey, laid, shared)
            if correlation >= LEAST_CORRELATION and motion <= base + for_noise * (1 - correlation):
                return True
            if not self.at_rest and is_retouched(original.grey, laid, shared):
                return True
        return False

    def seen_through(self, perspective: Array, original: "Picture") -> "Picture":
        """`perspective` leads from the original's pixels to this picture's."""
        shown = cv2.warpPerspective(
            self.shown, perspective, original.grey.shape[::-1], flags=cv2.WARP_INVERSE_MAP
        )
        return Picture(warped(self.grey, perspective, original.grey), shown, posed=True)


def _is_saved_again(copy: Picture, original: Picture) -> bool:
    """Compression can add more noise to a faint picture than a new capture does, but it leaves the light alone."""
    one = original.grey.astype(np.float32)
    other = cv2.resize(copy.grey.astype(np.float32), one.shape[::-1], interpolation=cv2.INTER_AREA)
    change = cv2.resize(one - other, (8, 8), interpolation=cv2.INTER_AREA)
    everywhere = np.ones(one.shape, bool)
    return bool(change.std() <= MOST_CHANGE_BY_SAVING) and (
        _correlation(band(one), band(other), everywhere) >= LEAST_CORRELATION
    )


def _overlays(copy: Picture, original: Picture) -> Iterator[tuple[Array, Array]]:
    """The copy and its mirror image, if they can be laid on the original, each with the part that both show."""
    for side in (copy, copy.mirrored):
        placed = side if original.posed else _placed_by_keypoints(side, original)
        if placed:
            laid = _laid_exactly(placed, original)
            shared = original.inside * laid.inside > 0
            if shared.sum() >= _LEAST_PIXELS:
                yield laid.grey, shared


def _placed_by_keypoints(copy: Picture, original: Picture) -> Picture | None:
    (places, described), (copy_places, copy_described) = original.keypoints, copy.keypoints
    if min(len(places), len(copy_places)) < _LEAST_MATCHES:
        return None
    matches = cv2.BFMatcher(crossCheck=True).match(described, copy_described)
    if len(matches) < _LEAST_MATCHES:
        return None
    sources, targets = np.array([(match.queryIdx, match.trainIdx) for match in matches]).T
    affine, agreeing = cv2.estimateAffine2D(places[sources], copy_places[targets])
    if affine is None or agreeing.sum() < _LEAST_MATCHES:
        return None
    return copy.seen_through(np.vstack([affine, (0, 0, 1)]), original)


def _laid_exactly(copy: Picture, original: Picture) -> Picture:
    perspective = np.eye(3, dtype=np.float32)
    for blur, rows in ((2.0, 2), (0.8, 3)):
        one, other = (blurred(each.detail, blur) for each in (original, copy))
        perspective[:rows] = refined(perspective[:rows], one, other, original.inside, copy.inside)
    return copy.seen_through(perspective, original)


def _agreement(one: Array, other: Array, shared: Array) -> Agreement:
    """Either may be the one that has lost its highlights or its focus, so the other is made to lose them too."""

    def correlation(pair: tuple[Array, Array]) -> float:
        return _correlation(*pair, shared)

    toned = [(one, other), (_toned_as(one, other, shared), other), (one, _toned_as(other, one, shared))]
    first, second = max(((band(a), band(b)) for a, b in toned), key=correlation)
    softened = [(blurred(first, blur), second) for blur in _EXTRA_BLURS]
    softened += [(first, blurred(second, blur)) for blur in _EXTRA_BLURS]
    best = max([(first, second), *softened], key=correlation)
    return Agreement(correlation(best), _motion(*best, shared))


def _correlation(one: Array, other: Array, shared: Array) -> float:
    first, second = one[shared], other[shared]
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _toned_as(grey: Array, model: Array, shared: Array) -> Array:
    """With the model's histogram."""
    levels, starts, counts = np.unique(np.sort(grey[shared]), return_index=True, return_counts=True)
    means = np.add.reduceat(np.sort(model[shared]).astype(float), starts) / counts
    toned: Array = np.interp(np.arange(256), levels, means)[grey]
    return toned


def _motion(one: Array, other: Array, shared: Array) -> float:
    """The mean length of the optical flow, by Lucas and Kanade. Noise has no direction, so it adds little."""
    one, other = (
        each / np.sqrt(blurred((each * shared) ** 2, 6) + 0.1 * np.mean(each[shared] ** 2) + 1e-6)
        for each in (one, other)
    )
    # Burnt-out highlights misled the first fit, which came before the tones were matched.
    mask = shared.astype(np.uint8)
    other = warped(other, refined(np.eye(3, dtype=np.float32), one, other, mask, mask), one)
    return float(np.mean(np.hypot(*flow(one, other, shared, reach=8, damping=0.1))[shared]))
