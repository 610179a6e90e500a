"""Finds the speech in a recording, from its filterbanks."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from biomux.sdk import Array, Hint, Unusable
from biomux_plugins.voice.filterbanks import FRAMES_A_SECOND

SPEECH_BINS = slice(4, 56)  # 140 Hz to 3.3 kHz, which every telephone carries
HIGH_BINS = slice(74, 78)  # 6.2 to 7.2 kHz, which none does, nor a recording at 12 kHz or less
SILENCE_DB = -25.0  # speech a few steps above 16-bit rounding
MIN_SWING_DB = 4.0
MIN_SHAPE_CHANGE = 2.3  # bursts of noise reach 1.4, speech in loud noise 3
MIN_BUSY_BINS = 10  # a tone fills about 5
MARGIN_FRAMES = 25
NO_SPEECH = Hint("NO_SPEECH", "No speech was heard. Say a sentence.")


@dataclass(frozen=True, eq=False)
class Speech:
    frames: Array
    """The filterbanks of the speech and of the short pauses within it."""
    spoken: Array
    """For each frame of the recording, whether it stands out from the background."""
    seconds: float
    above_noise_db: float
    treble_db: float
    """The power above 6 kHz, over that in the telephone's band."""


def find_speech(filterbanks: Array) -> Speech:
    """Speech is loud against the background, spreads over many bands, and keeps changing its shape."""
    no_speech = Unusable(*NO_SPEECH)
    if not len(filterbanks):
        raise no_speech
    power = np.exp(filterbanks.astype(np.float64))
    smooth = np.maximum(uniform_filter1d(power[:, SPEECH_BINS], 5, axis=0), 1e-9)
    loudness = 10 * np.log10(smooth.sum(axis=1))
    floor, peak = np.percentile(loudness, [5, 97])
    if peak < SILENCE_DB or peak - floor < MIN_SWING_DB:
        raise no_speech
    spoken = loudness > max(floor + 0.3 * (peak - floor), peak - 30)
    below_strongest = np.log(smooth[spoken] / smooth[spoken].max(axis=1, keepdims=True))
    shapes = dct(np.maximum(below_strongest, -9), norm="ortho")[:, 1:9]
    shape_change = np.linalg.norm(np.median(np.abs(shapes - np.median(shapes, axis=0)), axis=0))
    if shape_change < MIN_SHAPE_CHANGE or np.median((below_strongest > -7).sum(axis=1)) < MIN_BUSY_BINS:
        raise no_speech
    spectrum = power[spoken].mean(axis=0)
    return Speech(
        filterbanks[maximum_filter1d(spoken, 2 * MARGIN_FRAMES + 1)],
        spoken,
        float(spoken.sum() / FRAMES_A_SECOND),
        float(peak - floor),
        float(10 * np.log10(spectrum[HIGH_BINS].mean() / spectrum[SPEECH_BINS].mean())),
    )
