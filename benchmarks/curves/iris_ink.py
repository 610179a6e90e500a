"""Fits the check that tells a lens's print from an iris, on drawn lenses and varied cameras."""

import json
from itertools import product

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.conditions.condition import half
from benchmarks.conditions.iris_alterations import Design, dilation, patterned_lens, scaled, with_gamma
from benchmarks.conditions.sensor_dirt import jpeg_blocks, pixels
from benchmarks.degrading import Random, gaussian_noise
from biomux.evaluation.scoring import in_parallel
from biomux.sdk import Array, Unusable
from biomux_plugins.common.noise import despeckled
from biomux_plugins.iris.ink import texture_statistics
from biomux_plugins.iris.segmentation import segmented

_GAP = (-0.1, 0.06)
"""The bare ring between pupil and print, in iris radii. A lens with a wider one is neither ink nor bare."""
_VERSIONS = ((False, False), (True, False), (True, False), (False, True), (False, True), (True, True))
"""Whether each capture has a lens, and whether another camera takes it."""
_FIRST_SEED = 100
"""The conditions' designs have lower ones."""


def fitted_ink_check() -> str:
    files = [path for item in half("iris", "casia-interval", fitting=True) for path in item.files.values()]
    cases = list(product(files, _VERSIONS))

    def measure(at: int) -> tuple[Array, bool] | None:
        (path, (inked, other_camera)), random = cases[at], np.random.default_rng(at)
        grey = pixels(path.read_bytes())
        grey = _any_lens(grey, random) if inked else grey
        try:
            iris = segmented(despeckled(_any_camera(grey, random) if other_camera else grey))
        except Unusable:
            return None
        return texture_statistics(iris.texture, iris.clear), inked

    rows, inked = zip(*filter(None, in_parallel("measuring", measure, range(len(cases)))), strict=True)
    middle, spread = np.mean(rows, axis=0), np.std(rows, axis=0)
    model = LogisticRegression(C=0.2, max_iter=1000).fit((np.array(rows) - middle) / spread, inked)
    weights = (model.coef_[0] / spread).astype(float).round(3)
    bias = round(float(model.intercept_[0] - weights @ middle), 3)
    return json.dumps({"weights": weights.tolist(), "bias": bias}) + "\n"


def _any_lens(grey: Array, random: Random) -> Array:
    design = Design(
        seed=int(random.integers(_FIRST_SEED, 10**6)),
        grain=4 ** random.random(),
        stretch=random.uniform(2, 12) if random.random() < 1 / 3 else 1,
        two_toned=random.random() < 0.6,
    )
    opacity = 0.06 * 3 ** random.random() * (1 if design.two_toned else 1.7) * random.choice([1, 1, 1, -1])
    return patterned_lens(grey, random, opacity, dilation(grey) + random.uniform(*_GAP), design)


def _any_camera(grey: Array, random: Random) -> Array:
    grey = with_gamma(grey, random, random.uniform(0.7, 1.7))
    match random.integers(6):
        case 0:
            return cv2.GaussianBlur(grey, (0, 0), random.uniform(0.5, 2))
        case 1:
            return gaussian_noise(grey, random, random.uniform(2, 12))
        case 2:
            return scaled(grey, random.uniform(0.5, 0.9))
        case 3:
            return cv2.addWeighted(grey, 2, cv2.GaussianBlur(grey, (0, 0), 2), -1, 0)
        case 4:
            return jpeg_blocks(grey, random.uniform(0.3, 1))
    return grey
