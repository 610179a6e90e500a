"""A noisy sensor's capture still matches a clean one."""

from functools import partial

import numpy as np
import pytest

from benchmarks import degrading, samples
from biomux.media.images import decode_image
from biomux.sdk import Image
from tests.harness import people


@pytest.mark.parametrize(
    "noise", [partial(degrading.gaussian_noise, sigma=10), partial(degrading.salt_and_pepper, share=0.02)]
)
@pytest.mark.parametrize("trait", ["iris", "palmprint", "finger_vein", "finger_knuckle"])
def test_noise_is_neither_refused_nor_a_likeness(trait, noise):
    pipeline, random = samples.pipeline(), np.random.default_rng(0)
    extractor = samples.components().extractor(trait)
    pictures = [
        decode_image(files[0].read_bytes()).grey
        for files in people(f"{trait}/{samples.SETS[trait][0]}")[:60:10]
    ]
    clean = [extractor.extract(Image(grey)) for grey in pictures]
    noisy = [extractor.extract(Image(noise(grey, random))) for grey in pictures]
    assert (
        min(pipeline.scores(extractor, probe, [mate])[0] for probe, mate in zip(noisy, clean, strict=True))
        > 4
    )
    assert max(pipeline.scores(extractor, noisy[at], noisy[:at]).max() for at in range(1, 6)) < 3
