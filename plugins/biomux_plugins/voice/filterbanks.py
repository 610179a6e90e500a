"""Audio at any rate to the log mel energies that CAM++ was trained on."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from biomux.sdk import Array, Audio

RATE = 16_000
BINS = 80
FRAMES_A_SECOND = 100
FRAME, STEP, FFT_SIZE = 400, RATE // FRAMES_A_SECOND, 512
BAND_HZ = (20, 7600)
PRE_EMPHASIS = 0.97


def _mel_triangles() -> Array:
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)
    lowest, highest = np.log1p(np.divide(BAND_HZ, 700))
    centres, width = np.linspace(lowest, highest, BINS + 2, retstep=True)
    triangles: Array = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / width, 0).astype(np.float32)
    return triangles


_TRIANGLES = _mel_triangles()
_POVEY_WINDOW = (np.hanning(FRAME) ** 0.85).astype(np.float32)


def filterbanks(audio: Audio) -> Array:
    """Frames x bins, as Kaldi has them without dither or snipped edges. Its own code goes frame by frame."""
    samples = audio.samples if audio.rate == RATE else soxr.resample(audio.samples, audio.rate, RATE)
    count = (len(samples) + STEP // 2) // STEP
    if not count:
        return np.zeros((0, BINS), np.float32)
    mirrored = np.pad(samples, ((FRAME - STEP) // 2, FRAME), "symmetric")
    frames = sliding_window_view(mirrored, FRAME)[::STEP][:count]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames[:, 1:] -= PRE_EMPHASIS * frames[:, :-1]  # the window takes the first sample out
    spectra = rfft(frames * _POVEY_WINDOW, FFT_SIZE)
    energies = (spectra.real**2 + spectra.imag**2) @ _TRIANGLES
    logs: Array = np.log(np.maximum(energies, np.finfo(np.float32).eps))
    return logs
