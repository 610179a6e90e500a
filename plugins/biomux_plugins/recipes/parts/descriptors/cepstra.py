"""Features of speech, frames x values at 100 frames a second: PNCC, CQCC and spectral flux."""

from functools import cache

import numpy as np
from pydantic import Field, PositiveInt
from scipy.fft import dct, ifft, rfft, rfftfreq
from scipy.interpolate import make_interp_spline
from scipy.ndimage import uniform_filter1d

from biomux.sdk import Array, Audio, State, Step
from biomux_plugins.voice.filterbanks import FRAMES_A_SECOND, RATE

_HOP, _WINDOW, _FFT = RATE // FRAMES_A_SECOND, 400, 512
_PRE_EMPHASIS = 0.97
_LOWEST_CHANNEL = 200.0
_EAR_Q, _NARROWEST_BAND = 9.26449, 24.7
# The constants of Kim and Stern's PNCC.
_MEDIUM_FRAMES, _SMOOTHED_SHARE = 5, 9 / 40
_RISE, _FALL, _EXCITED = 0.999, 0.5, 2.0
_PEAK_DECAY, _MASKED = 0.85, 0.2
_POWER_LAW = 1 / 15
_TINY = 1e-20


class Pncc(Step):
    """Power-normalised cepstral coefficients."""

    name = "pncc"
    coefficients: PositiveInt = 13
    channels: int = Field(128, ge=20, le=256)

    def apply(self, value: Audio, state: State) -> Array:
        power = _power_spectra(value) @ _gammatones(self.channels)
        medium = uniform_filter1d(power, _MEDIUM_FRAMES, axis=0).clip(_TINY)
        gains = uniform_filter1d(
            _without_noise(medium) / medium, round(_SMOOTHED_SHARE * self.channels), axis=1
        )
        power = power * gains.clip(0)
        cepstra: Array = dct((power / (power.mean() + _TINY)) ** _POWER_LAW, norm="ortho")
        return cepstra[:, : self.coefficients]


class Cqcc(Step):
    """Constant-Q cepstral coefficients: of the log power, resampled to even steps of frequency."""

    name = "cqcc"
    coefficients: PositiveInt = 19
    octaves: int = Field(7, ge=1, le=9)
    bins_an_octave: int = Field(24, ge=4, le=96)

    def apply(self, value: Audio, state: State) -> Array:
        centres = RATE / 2 * 2.0 ** (np.arange(-self.octaves * self.bins_an_octave, 0) / self.bins_an_octave)
        levels = np.log(constant_q_power(value.samples, centres) + 1e-12)
        even = make_interp_spline(centres, levels, k=1)(np.arange(centres[0], centres[-1], centres[0] / 4))
        cepstra: Array = dct(even.T, norm="ortho")
        return cepstra[:, : self.coefficients]


class SpectralFlux(Step):
    """How far each frame's normalised spectrum is from the last one's."""

    name = "spectral-flux"

    def apply(self, value: Audio, state: State) -> Array:
        power = _power_spectra(value)
        shapes = np.sqrt(power / (power.sum(axis=1, keepdims=True) + _TINY))
        flux: Array = np.linalg.norm(np.diff(shapes, axis=0, prepend=shapes[:1]), axis=1, keepdims=True)
        return flux


def constant_q_power(samples: Array, centres: Array) -> Array:
    """Bins x frames. A bin is a window on the whole spectrum that reaches to its neighbours' centres."""
    frames = len(samples) // _HOP
    spectrum, step = rfft(samples[: frames * _HOP], norm="forward"), np.log(centres[1] / centres[0])
    places = np.log(rfftfreq(frames * _HOP, 1 / RATE).clip(_TINY) / centres[0]) / step
    powers = []
    for at in range(len(centres)):
        band = slice(*np.searchsorted(places, [at - 1, at + 1]))
        windowed = spectrum[band] * np.cos(np.pi / 2 * (places[band] - at))
        envelope = ifft(windowed, frames * (len(windowed) // frames + 1), norm="forward")
        powers.append(np.square(np.abs(envelope)).reshape(frames, -1).mean(axis=1))
    return np.array(powers)


def _power_spectra(audio: Audio) -> Array:
    if audio.rate != RATE:
        raise ValueError("the step speech must come first")
    emphasised = audio.samples - _PRE_EMPHASIS * np.roll(audio.samples, 1)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(emphasised, (_WINDOW - _HOP) // 2), _WINDOW)[
        ::_HOP
    ]
    power: Array = np.abs(rfft(frames * np.hamming(_WINDOW), _FFT)) ** 2
    return power


@cache
def _gammatones(channels: int) -> Array:
    """The power responses of fourth-order filters, evenly spaced on the ERB scale."""
    knee = _EAR_Q * _NARROWEST_BAND
    centres = np.geomspace(_LOWEST_CHANNEL + knee, RATE / 2 + knee, channels) - knee
    widths = 1.019 * (centres + knee) / _EAR_Q
    responses = (1 + ((rfftfreq(_FFT, 1 / RATE)[:, None] - centres) / widths) ** 2) ** -4.0
    normalised: Array = responses / responses.sum(axis=0)
    return normalised


def _without_noise(power: Array) -> Array:
    """Asymmetric noise suppression with temporal masking."""
    noise = _lower_envelope(power)
    speech = (power - noise).clip(0)
    floor, masked, peak = _lower_envelope(speech), np.empty_like(speech), speech[0]
    for at, now in enumerate(speech):
        masked[at] = np.where(now >= _PEAK_DECAY * peak, now, _MASKED * peak)
        peak = np.maximum(_PEAK_DECAY * peak, now)
    return np.where(power >= _EXCITED * noise, np.maximum(masked, floor), floor)


def _lower_envelope(power: Array) -> Array:
    envelope, level = np.empty_like(power), 0.9 * power.min(axis=0)  # a window may begin in mid-word
    for at, now in enumerate(power):
        level = envelope[at] = now + np.where(now >= level, _RISE, _FALL) * (level - now)
    return envelope
