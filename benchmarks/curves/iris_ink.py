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

_TO_THE_PUPIL, _CLEAR_OF_IT = (-0.1, 0.06), (0.15, 0.3)
"""The bare ring between pupil and print, in iris radii. Comparison copes with a wide one, so that is no ink."""
_VERSIONS = (
    *((gap, False) for gap in (None, _CLEAR_OF_IT, _TO_THE_PUPIL, _TO_THE_PUPIL)),
    *((gap, True) for gap in (None, None, _CLEAR_OF_IT, _TO_THE_PUPIL)),
)
"""Each capture's lens, if any, and whether another camera takes it."""
_FIRST_SEED = 100
"""The conditions' designs have lower ones."""


def fitted_ink_check() -> str:
    files = [path for item in half("iris", "casia-interval", fitting=True) for path in item.files.values()]
    cases = list(product(files, _VERSIONS))

    def measure(at: int) -> tuple[Array, bool] | None:
        (path, (gap, other_camera)), random = cases[at], np.random.default_rng(at)
        grey = pixels(path.read_bytes())
        grey = _any_lens(grey, random, gap) if gap else grey
        try:
            iris = segmented(despeckled(_any_camera(grey, random) if other_camera else grey))
        except Unusable:
            return None
        return texture_statistics(iris.texture, iris.clear), gap == _TO_THE_PUPIL

    rows, inked = zip(*filter(None, in_parallel("measuring", measure, range(len(cases)))), strict=True)
    middle, spread = np.mean(rows, axis=0), np.std(rows, axis=0)
    model = LogisticRegression(max_iter=1000).fit((np.array(rows) - middle) / spread, inked)
    weights = (model.coef_[0] / spread).astype(float).round(3)
    bias = round(float(model.intercept_[0] - weights @ middle), 3)
    return json.dumps({"weights": weights.tolist(), "bias": bias}) + "\n"


def _any_lens(grey: Array, random: Random, gap: tuple[float, float]) -> Array:
    design = Design(
        seed=int(random.integers(_FIRST_SEED, 10**6)),
        grain=4 ** random.random(),
        stretch=random.uniform(2, 12) if random.random() < 1 / 3 else 1,
        two_toned=random.random() < 0.6,
    )
    opacity = random.uniform(0.07, 0.22) * (1 if design.two_toned else 1.7) * random.choice([1, 1, 1, -1])
    return patterned_lens(grey, random, opacity, dilation(grey) + random.uniform(*gap), design)


def _any_camera(grey: Array, random: Random) -> Array:
    grey = with_gamma(grey, random, random.uniform(0.7, 1.7))
    match random.integers(6):
        case 0:
            return cv2.GaussianBlur(grey, (0, 0), random.uniform(0.5, 2))
        case 1:
            return gaussian_noise(grey, random, random.uniform(2, 8))
        case 2:
            return scaled(grey, random.uniform(0.5, 0.9))
        case 3:
            return cv2.addWeighted(grey, 2, cv2.GaussianBlur(grey, (0, 0), 2), -1, 0)
        case 4:
            return jpeg_blocks(grey, random.uniform(0.3, 1))
    return grey
