"""What takes a voice away from ordinary speech: a wrong rate, a bad resampler, a pitch shifter or a vocoder.

Each function draws one channel, as those of `voice_channels` do.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import hilbert, istft, stft

from benchmarks.conditions.voice_channels import Channel, Random, at_speed, between, chained
from benchmarks.conditions.voice_sounds import RATE, coloured
from biomux.sdk import Array

FRAME, OVERLAP = 512, 384


def too_fast(_: Random, strength: float) -> Channel:
    """Up to twice the true sample rate. Voices that it raises a little stand in for children's."""
    return at_speed(2**strength)


def too_slow(_: Random, strength: float) -> Channel:
    return at_speed(0.5**strength)


def raised_pitch(_: Random, strength: float) -> Channel:
    return _pitch_shifter(1.6**strength)


def lowered_pitch(_: Random, strength: float) -> Channel:
    return _pitch_shifter(1.6**-strength)


def shifted_frequencies(random: Random, strength: float) -> Channel:
    """A mistuned single-sideband radio."""
    step = 2j * np.pi * between(40, 300, strength) * random.choice([-1, 1]) / RATE
    return lambda speech: (hilbert(speech) * np.exp(step * np.arange(len(speech)))).real


def monotone(random: Random, strength: float) -> Channel:
    """Everyone gets the same pitch, as from an electrolarynx."""
    period = int(RATE / random.uniform(80, 240))
    return _vocoder(np.arange(period) == 0, strength)


def whisper(random: Random, strength: float) -> Channel:
    return _vocoder(coloured(random, 0), strength)


def backwards(_: Random, strength: float) -> Channel:
    """In pieces of 20 to 200 ms, as from a scrambler."""
    size = int(RATE * between(0.02, 0.2, strength))
    return lambda speech: _pieces(speech, size)[:, ::-1].ravel()


def helium(_: Random, strength: float) -> Channel:
    """Higher formants over the same pitch."""
    return _formant_shifter(1.6**strength)


def giant(_: Random, strength: float) -> Channel:
    return _formant_shifter(1.6**-strength)


def child(random: Random, strength: float) -> Channel:
    """The pitch rises twice as far as the formants."""
    return chained(raised_pitch(random, strength), giant(random, strength / 2))


def slow_tempo(_: Random, strength: float) -> Channel:
    return lambda speech: _stretched(speech, 2**strength)


def ring_modulator(_: Random, strength: float) -> Channel:
    step = 2 * np.pi * between(20, 150, strength) / RATE
    return lambda speech: speech * np.sin(step * np.arange(len(speech)))


def flutter(_: Random, strength: float) -> Channel:
    """The speed wavers seven times a second, by up to 15%."""
    step = 2 * np.pi * 7 / RATE

    def waver(speech: Array) -> Array:
        places = np.arange(len(speech))
        wavering: Array = np.interp(places + 0.15 * strength / step * np.sin(step * places), places, speech)
        return wavering

    return waver


def lost_phase(random: Random, strength: float) -> Channel:
    """Rebuilt from a smeared spectrogram by Griffin and Lim's method, as by a poor synthesizer."""
    carrier, bins = coloured(random, 0), round(between(1, 6, strength))

    def rebuild(speech: Array) -> Array:
        sizes, sound = (
            uniform_filter1d(np.abs(_spectra(speech)), bins, axis=0),
            np.resize(carrier, len(speech)),
        )
        for _ in range(4):
            sound = _sound(sizes * np.exp(1j * np.angle(_spectra(sound))))
        return sound

    return rebuild


def fast_tempo(_: Random, strength: float) -> Channel:
    return lambda speech: _stretched(speech, 0.5**strength)


def chorus(_: Random, strength: float) -> Channel:
    """A higher and a lower copy speak along."""
    copies = [_pitch_shifter(1.3 ** (sign * strength)) for sign in (-1, 1)]
    return lambda speech: speech + sum(np.resize(copy(speech), len(speech)) for copy in copies)


def aliasing(_: Random, strength: float) -> Channel:
    """Each sample is held for up to 8, with no filter."""
    held = round(between(2, 8, strength))
    return lambda speech: np.repeat(speech[::held], held)


def crude_upsampling(random: Random, strength: float) -> Channel:
    """From 12 down to 5 kHz and back, by the nearest sample or by straight lines, which mirrors the spectrum."""
    speed, nearest = RATE / between(12_000, 5000, strength), random.random() < 0.5

    def resample(speech: Array) -> Array:
        few, places = at_speed(speed)(speech), np.arange(len(speech)) / speed
        back: Array = np.interp(places.round() if nearest else places, np.arange(len(few)), few)
        return back

    return resample


def repeated_samples(_: Random, strength: float) -> Channel:
    """A recording at 8 or 4 kHz whose samples were repeated to reach 16."""
    times = 2 if strength < 0.7 else 4
    return lambda speech: np.repeat(at_speed(times)(speech), times)


def rectified(_: Random, strength: float) -> Channel:
    """A biased amplifier turns the lower half of the wave over."""
    return lambda speech: np.maximum(speech, speech * between(0.5, -0.5, strength))


def stutter(_: Random, strength: float) -> Channel:
    """Every other buffer of 5 to 30 ms repeats the one before."""
    size = int(RATE * between(0.03, 0.005, strength))
    return lambda speech: np.tile(_pieces(speech, size)[::2], 2).ravel()


def dropped_samples(_: Random, strength: float) -> Channel:
    """Up to a third of each 10 ms is lost."""
    return lambda speech: _pieces(speech, 160)[:, int(53 * strength) :].ravel()


def tremolo(_: Random, strength: float) -> Channel:
    """As through a fan."""
    return lambda speech: speech * (1 + strength * np.sin(2 * np.pi * 25 / RATE * np.arange(len(speech))))


def robot(_: Random, strength: float) -> Channel:
    """Every frame loses its phase, which leaves a buzz at the frame rate."""
    alternating = (-1) ** np.arange(FRAME // 2 + 1)[:, None]

    def buzz(speech: Array) -> Array:
        spectra = _spectra(speech)
        return _sound(strength * np.abs(spectra) * alternating + (1 - strength) * spectra)

    return buzz


def deep(random: Random, strength: float) -> Channel:
    """The pitch falls twice as far as the formants."""
    return chained(lowered_pitch(random, strength), helium(random, strength / 2))


def _pitch_shifter(factor: float) -> Channel:
    return lambda speech: at_speed(factor)(_stretched(speech, factor))


def _stretched(speech: Array, factor: float) -> Array:
    """By a phase vocoder."""
    spectra = _spectra(speech)
    frames = np.arange(0, spectra.shape[1] - 1, 1 / factor).astype(int).clip(max=spectra.shape[1] - 2)
    phases = np.angle(spectra[:, :1]) + np.cumsum(np.diff(np.angle(spectra))[:, frames], axis=1)
    return _sound(np.abs(spectra[:, frames]) * np.exp(1j * phases))


def _formant_shifter(factor: float) -> Channel:
    def shift(speech: Array) -> Array:
        spectra = _spectra(speech)
        envelope = gaussian_filter1d(np.log(np.abs(spectra) + 1e-7), 4, axis=0)
        moved = envelope[(np.arange(len(envelope)) / factor).round().astype(int).clip(max=len(envelope) - 1)]
        return _sound(spectra * np.exp(moved - envelope))

    return shift


def _vocoder(carrier: Array, strength: float) -> Channel:
    """The carrier takes on the speech's spectral envelope, in bands of 150 to 500 Hz."""
    bins = int(between(150, 500, strength) * FRAME / RATE)

    def speak(speech: Array) -> Array:
        envelope = uniform_filter1d(np.abs(_spectra(speech)), bins, axis=0)
        return _sound(envelope * _spectra(np.resize(carrier, len(speech)).astype(float)))

    return speak


def _pieces(sound: Array, size: int) -> Array:
    return sound[: len(sound) // size * size].reshape(-1, size)


def _spectra(sound: Array) -> Array:
    spectra: Array = stft(sound, nperseg=FRAME, noverlap=OVERLAP)[2]
    return spectra


def _sound(spectra: Array) -> Array:
    sound: Array = istft(spectra, noverlap=OVERLAP)[1]
    return sound


FITTED = (
    *(too_fast, too_slow, raised_pitch, lowered_pitch, shifted_frequencies, monotone, whisper, backwards),
    *(aliasing, crude_upsampling, chorus),
)
"""The kinds that the shipped calibration has heard."""
UNFITTED = (
    *(helium, giant, child, deep, slow_tempo, fast_tempo, ring_modulator, flutter, lost_phase, robot),
    *(repeated_samples, rectified, stutter, dropped_samples, tremolo),
)
