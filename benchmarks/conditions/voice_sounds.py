"""Four seconds of made-up sound that is not speech, different for each generator."""

import numpy as np
from scipy.signal import fftconvolve

from biomux.sdk import Array

Random = np.random.Generator
RATE = 16_000
TIME = np.arange(4 * RATE) / RATE


def coloured(random: Random, slope: float) -> Array:
    """Noise whose amplitude falls as the frequency to the power of `slope`."""
    spectrum = np.fft.rfft(random.normal(size=len(TIME)))
    noise = np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 200) ** slope)
    even: Array = noise / noise.std()
    return even


def tune(random: Random) -> Array:
    """One to three instruments, plucked or held, and sometimes a drum."""
    beat, sound = int(RATE * random.uniform(0.12, 0.5)), np.zeros(len(TIME))
    for _ in range(random.integers(1, 4)):
        length, lowest = beat * random.integers(1, 3), 10 ** random.uniform(1.9, 2.7)
        pitch = np.repeat(lowest * 2 ** (random.integers(0, 15, 40) / 12), length)[: len(TIME)]
        vibrato = 1 + random.choice([0, 0.01]) * np.sin(35 * TIME)
        since = np.arange(len(TIME)) % length / length
        envelope = np.minimum(since * 30, 1) * np.exp(-since * random.uniform(0, 5))
        sound += _harmonics(random, pitch * vibrato, int(random.integers(3, 25))) * envelope
    drum = coloured(random, 0.3) * np.exp(-(np.arange(len(TIME)) % beat) / 500)
    played: Array = sound + drum * random.choice([0, 0, 1])
    return played


def mains(random: Random) -> Array:
    return _harmonics(random, np.full(len(TIME), random.choice([50, 60, 100, 120])), 40)


def engine(random: Random) -> Array:
    speed = 10 ** random.uniform(1.3, 2.3) * np.exp(_wandering(random, 5) * random.uniform(0, 0.4))
    roar = coloured(random, random.uniform(0, 1)) * random.uniform(0.05, 1)
    running: Array = (_harmonics(random, speed, 50) + roar) * np.exp(_wandering(random, 6) * 0.5)
    return running


def patter(random: Random) -> Array:
    """Drops, ticks or knocks."""
    hits = random.normal(size=len(TIME)) * (random.random(len(TIME)) < 10 ** random.uniform(-3.6, -2))
    length = random.integers(100, 4000)
    ring = coloured(random, random.uniform(0, 1.5))[:length] * np.logspace(0, -3, length)
    knocks: Array = fftconvolve(hits, ring)[: len(TIME)]
    return knocks


def gusts(random: Random) -> Array:
    """Wind or surf."""
    layers = (coloured(random, slope) * np.exp(_wandering(random, 12)) for slope in random.uniform(0, 2, 2))
    blown: Array = np.sum(list(layers), axis=0)
    return blown


def cries(random: Random) -> Array:
    """An animal, a bird or a siren."""
    pitch = 10 ** random.uniform(2.4, 3.3) * np.exp(_wandering(random, int(random.integers(5, 40))) * 0.25)
    rough = 1 + coloured(random, 1.5) * random.uniform(0, 0.05)
    calls = np.clip(_wandering(random, int(random.integers(8, 30))) + 0.4, 0, 1)
    called: Array = _harmonics(random, pitch * rough, int(random.integers(2, 15))) * calls
    return called


def _harmonics(random: Random, pitch: Array, count: int) -> Array:
    phase, slope = 2 * np.pi * np.cumsum(pitch) / RATE, random.uniform(0.3, 1.5)
    sound = np.zeros(len(TIME))
    for number in range(1, count + 1):
        sound += np.sin(number * phase) * (number * pitch < RATE / 2) * random.uniform(0.2, 1) / number**slope
    even: Array = sound / sound.std()
    return even


def _wandering(random: Random, turns: int) -> Array:
    path: Array = np.interp(TIME, np.linspace(0, TIME[-1], turns), random.normal(size=turns))
    return path


SOUNDS = (tune, engine, patter, gusts, cries)
