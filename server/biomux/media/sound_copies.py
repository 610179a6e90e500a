"""Tells a copy of a recording from another take. Nobody can say a thing twice with the same phases."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy.signal import fftconvolve, istft, stft

from biomux.sdk import Array, Audio

LEAST_PEAK = 11.0
"""In standard deviations of the correlation between unrelated sounds."""
_RATE, _FRAME, _BAND = 4000, 256, (200, 1800)
_SILENCE = 0.01
"""Of the loudest sound. Pauses count little, as an editor may have filled them all with the same hiss."""


@dataclass(frozen=True, eq=False)
class Sound:
    phases: Array
    """The samples with every frequency made equally loud at all times, so that no filter or gain shows."""

    @staticmethod
    def of(audio: Audio) -> "Sound":
        samples = np.pad(soxr.resample(audio.samples, audio.rate, _RATE), (0, _FRAME))
        hertz, _, spectra = stft(samples, _RATE, nperseg=_FRAME)
        spectra[(hertz < _BAND[0]) | (hertz > _BAND[1])] = 0
        loudness = np.abs(spectra)
        return Sound(istft(spectra / (loudness + _SILENCE * loudness.max() + 1e-12), _RATE)[1])

    def is_copy_of(self, original: "Sound") -> bool:
        return self.peak(original) >= LEAST_PEAK

    def peak(self, original: "Sound") -> float:
        """Of the correlation, at any delay."""
        correlation = fftconvolve(self.phases, original.phases[::-1])
        longer = max(len(self.phases), len(original.phases))
        return float(np.abs(correlation).max() / (np.linalg.norm(correlation) / np.sqrt(longer) + 1e-12))
