"""What a microphone, a room and a line do to everyone who uses them.

Each function draws one channel from a generator. `strength` runs from 0 (mild) to 1 (severe).
"""

import io
from collections.abc import Callable
from fractions import Fraction

import av
import numpy as np
import soxr
from scipy.signal import butter, fftconvolve, istft, sosfilt, stft

from benchmarks import degrading, samples
from benchmarks.conditions import voice_sounds
from benchmarks.conditions.condition import half
from benchmarks.conditions.voice_sounds import RATE, coloured
from biomux.media.audio import decode_audio
from biomux.sdk import Array, Audio

Random = np.random.Generator
Channel = Callable[[Array], Array]
"""From samples to samples, at 16 kHz."""


def between(mild: float, severe: float, strength: float) -> float:
    return mild + (severe - mild) * strength


def _beside(sound: Array, strength: float) -> Channel:
    """The very same sound behind everyone, 20 to 0 dB below them."""
    level = 10 ** (-between(20, 0, strength) / 20) / sound.std()
    return lambda speech: speech + np.resize(sound, len(speech)) * speech.std() * level


def clipping(_: Random, strength: float) -> Channel:
    def clip(speech: Array) -> Array:
        limit = np.quantile(np.abs(speech), 1 - 0.01 * 50**strength)
        clipped: Array = np.clip(speech, -limit, limit)
        return clipped

    return clip


def overdrive(_: Random, strength: float) -> Channel:
    return lambda speech: np.tanh(speech / speech.std() * 0.5 * 20**strength)


def filtered_clipping(random: Random, strength: float) -> Channel:
    """The filter hides the flat tops."""
    return chained(clipping(random, strength), thin_microphone(random, 0))


def hiss(random: Random, strength: float) -> Channel:
    return _beside(coloured(random, random.uniform(0, 1)), strength)


def hum(random: Random, strength: float) -> Channel:
    return _beside(voice_sounds.mains(random), strength)


def music(random: Random, strength: float) -> Channel:
    return _beside(voice_sounds.tune(random), strength)


def machinery(random: Random, strength: float) -> Channel:
    return _beside(voice_sounds.engine(random), strength)


def clatter(random: Random, strength: float) -> Channel:
    return _beside(voice_sounds.patter(random), strength)


def surroundings(random: Random, strength: float) -> Channel:
    """A real recording of rain, an engine or an animal."""
    files = sorted((samples.DATA / "noise" / "esc10").glob("*/*"))
    sound = decode_audio(files[random.integers(len(files))].read_bytes())
    return _beside(soxr.resample(sound.samples, sound.rate, RATE), strength)


def babble(random: Random, strength: float) -> Channel:
    files = [path for item in half("voice", "librispeech", fitting=True) for path in item.files.values()]
    talkers = [decode_audio(files[at].read_bytes()).samples for at in random.choice(len(files), 6)]
    return _beside(np.sum([np.resize(each / each.std(), 4 * RATE) for each in talkers], axis=0), strength)


def reverberation(random: Random, strength: float) -> Channel:
    """0.3 to 1.5 s to fall by 60 dB, from ever farther away."""
    length = int(between(0.3, 1.5, strength) * RATE)
    response = coloured(random, random.uniform(0, 0.5))[:length] * np.logspace(0, -3, length)
    response *= between(0.5, 3, strength) / np.linalg.norm(response)
    response[0] = 1
    return lambda speech: fftconvolve(speech, response)[: len(speech)]


def echo(random: Random, strength: float) -> Channel:
    delay, gain = int(RATE * 10 ** random.uniform(-2.5, -0.7)), between(0.4, 1, strength)
    return lambda speech: speech + gain * np.pad(speech, (delay, 0))[: len(speech)]


def muffling(random: Random, strength: float) -> Channel:
    band = butter(random.integers(4, 11), 3500 * 0.25**strength, fs=RATE, output="sos")
    return lambda speech: sosfilt(band, speech)


def thin_microphone(random: Random, strength: float) -> Channel:
    band = butter(random.integers(3, 9), 250 * 5**strength, "highpass", fs=RATE, output="sos")
    return lambda speech: sosfilt(band, speech)


def handset(random: Random, strength: float) -> Channel:
    edges = (between(100, 400, strength), random.uniform(3200, 3700))
    band = butter(random.integers(2, 7), edges, "bandpass", fs=RATE, output="sos")
    return lambda speech: sosfilt(band, speech)


def resonances(random: Random, strength: float) -> Channel:
    gains_db = np.interp(np.linspace(0, 23, 257), range(24), random.normal(0, between(5, 18, strength), 24))
    response = np.fft.fftshift(np.fft.irfft(10 ** (gains_db / 20))) * np.hanning(512)
    return lambda speech: fftconvolve(speech, response, "same")


def few_bits(_: Random, strength: float) -> Channel:
    return lambda speech: np.round(speech / np.abs(speech).max() * 2 ** between(6, 2, strength))


def noise_suppression(_: Random, strength: float) -> Channel:
    def gate(speech: Array) -> Array:
        spectra = stft(speech, nperseg=512)[2]
        floor = np.quantile(np.abs(spectra), between(0.4, 0.9, strength), axis=1, keepdims=True)
        gated: Array = istft(spectra * (np.abs(spectra) > floor))[1][: len(speech)]
        return gated

    return gate


def lost_packets(random: Random, strength: float) -> Channel:
    arrived = np.repeat(random.random(500) > between(0.05, 0.35, strength), RATE // 50)
    return lambda speech: speech * np.resize(arrived, len(speech))


def wrong_speed(random: Random, strength: float) -> Channel:
    return at_speed(between(1.1, 1.4, strength) ** random.choice([-1, 1]))


def at_speed(speed: float) -> Channel:
    """A wrong sample rate."""
    return lambda speech: soxr.resample(speech, RATE * speed, RATE)


def opus(_: Random, strength: float) -> Channel:
    return _coded("ogg", "libopus", RATE, int(between(12_000, 6000, strength)))


def mp3(_: Random, strength: float) -> Channel:
    return _coded("mp3", "libmp3lame", RATE, 8000 * round(between(3, 1, strength)))


def aac(_: Random, strength: float) -> Channel:
    return _coded("adts", "aac", RATE, int(between(20_000, 8000, strength)))


def mp2(_: Random, strength: float) -> Channel:
    return _coded("matroska", "mp2", RATE, 8000 * round(between(4, 2, strength)))


def g723(_: Random, strength: float) -> Channel:
    """A telephone's vocoder, passed once or twice."""
    once = _coded("wav", "g723_1", 8000, 6300)
    return once if strength < 0.7 else chained(once, once)


def g726(_: Random, strength: float) -> Channel:
    return _coded("wav", "g726", 8000, 8000 * round(between(4, 2, strength)))


def _coded(container_format: str, codec: str, rate: int, bit_rate: int) -> Channel:
    def code(speech: Array) -> Array:
        file = io.BytesIO()
        with av.open(file, "w", container_format) as container:
            stream = container.add_stream(codec, rate, layout="mono", bit_rate=bit_rate)
            assert isinstance(stream, av.AudioStream)
            frame = av.AudioFrame.from_ndarray(recorded(speech).samples[None], "flt", "mono")
            frame.rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
            container.mux([*stream.encode(frame), *stream.encode()])
        heard = decode_audio(file.getvalue())
        back: Array = soxr.resample(heard.samples, heard.rate, RATE)
        return back

    return code


def chained(first: Channel, second: Channel) -> Channel:
    return lambda speech: second(first(speech))


def recorded(sound: Array) -> Audio:
    """At an ordinary level, in 16 bits."""
    return Audio((np.round(sound / np.abs(sound).max() * 20_000) / 32768).astype(np.float32), RATE)


def through(channel: Channel, speech: Audio, *, telephone: bool = False) -> Audio:
    heard = recorded(channel(speech.samples))
    return degrading.telephone(heard, np.random.default_rng(0)) if telephone else heard


FITTED = (
    *(clipping, overdrive, filtered_clipping, few_bits, noise_suppression, lost_packets, opus, wrong_speed),
    *(hiss, hum, music, machinery, clatter, babble, reverberation, muffling, thin_microphone, handset, mp3),
)
"""The kinds that the shipped calibration has heard."""
UNFITTED = (surroundings, echo, resonances, aac, mp2, g723, g726)
