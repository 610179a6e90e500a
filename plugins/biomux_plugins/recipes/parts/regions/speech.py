"""Steps that take a recording to a vector of fixed length."""

import numpy as np
import soxr
from pydantic import PositiveFloat, PositiveInt
from scipy.special import softmax

from biomux.sdk import Array, Audio, Examples, Learned, Rated, State, Step, Training, Unusable
from biomux_plugins.recipes.parts.descriptors.branches import SideBySide
from biomux_plugins.voice.extractor import FULL_SECONDS, SPEAK_MORE
from biomux_plugins.voice.filterbanks import RATE, filterbanks
from biomux_plugins.voice.speech import find_speech

_MOST_FRAMES = 30_000


class SpeechOnly(Step):
    """Refuses a recording with too little speech, and brings the rest to 16 kHz and one loudness."""

    name = "speech"
    medium = Audio
    least_seconds: PositiveFloat = 0.8

    def apply(self, value: Audio, state: State) -> Rated:
        audio = Audio(soxr.resample(value.samples, value.rate, RATE), RATE)
        seconds = find_speech(filterbanks(audio)).seconds
        if seconds < self.least_seconds:
            raise Unusable(*SPEAK_MORE)
        even = Audio(audio.samples / audio.samples.std(), RATE)
        return Rated(even, min(seconds / FULL_SECONDS, 1), {"speech_seconds": seconds})


class Notch(Step):
    """Takes out the hum of the mains."""

    name = "notch"
    hertz: tuple[PositiveFloat, ...] = (50.0, 60.0)
    sharpness: PositiveFloat = 10.0
    """The frequency over the notch's width."""

    def apply(self, value: Audio, state: State) -> Audio:
        from scipy.signal import filtfilt, iirnotch  # slow to import

        samples = value.samples
        for hertz in self.hertz:
            samples = filtfilt(*iirnotch(hertz, self.sharpness, value.rate), samples)
        return Audio(samples.astype(np.float32), value.rate)


class FrameByFrame(SideBySide):
    """Runs several steps on the same sound, and joins their values for each frame."""

    name = "frame-by-frame"

    def apply(self, value: Audio, state: State) -> Rated:
        return Rated(np.hstack([step.apply(value, state) for step in self.of], dtype=np.float32))


class Supervector(Step):
    """Pools frames: how far their means and spreads are from those of each part of a Gaussian mixture."""

    name = "supervector"
    components: PositiveInt = 8
    relevance: PositiveFloat = 16.0
    """A component with this many frames moves half of the way to them."""

    def fit(self, examples: Examples, training: Training) -> Learned:
        from sklearn.mixture import GaussianMixture

        frames = training.random().permutation(np.concatenate(examples.values))[:_MOST_FRAMES].astype(float)
        scale = frames.std(axis=0) + 1e-9
        mixture = GaussianMixture(
            self.components, covariance_type="diag", tol=0.01, random_state=training.seed
        )
        mixture.fit(frames / scale)
        deviations = np.sqrt(mixture.covariances_) * scale
        return Learned(
            {"shares": mixture.weights_, "means": mixture.means_ * scale, "deviations": deviations}
        )

    def apply(self, value: Array, state: State) -> Array:
        arrays = state.arrays
        offsets = (value[:, None] - arrays["means"]) / arrays["deviations"]
        fits = np.log(arrays["shares"]) - (offsets**2 / 2 + np.log(arrays["deviations"])).sum(axis=2)
        owners = softmax(fits, axis=1)
        weights = owners / (owners.sum(axis=0) + self.relevance)
        moments = np.einsum(
            "fc,mfcv->mcv", weights, np.array([offsets, np.abs(offsets) - np.sqrt(2 / np.pi)])
        )
        pooled: Array = moments.astype(np.float32).ravel()
        return pooled
