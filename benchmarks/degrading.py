"""Seeded ways to make a real capture worse."""

import cv2
import numpy as np
import soxr

from biomux.media.audio import raw_audio
from biomux.sdk import Array, Audio

Random = np.random.Generator


def mulaw_bytes(audio: Audio) -> bytes:
    """As a telephone line carries it, at 8 kHz: each sample becomes the nearest G.711 value."""
    values = raw_audio(bytes(range(256)), "mulaw", 8000, 1).samples
    codes = np.argsort(values)
    edges = (values[codes][1:] + values[codes][:-1]) / 2
    nearest = np.searchsorted(edges, soxr.resample(audio.samples, audio.rate, 8000))
    return bytes(codes[nearest].astype(np.uint8))


def telephone(audio: Audio, _: Random) -> Audio:
    return raw_audio(mulaw_bytes(audio), "mulaw", 8000, 1)


def noisy(audio: Audio, random: Random) -> Audio:
    """White or low-pitched noise, 3 to 10 dB below the speech."""
    noise = random.normal(size=len(audio.samples))
    if random.random() < 0.5:
        noise = np.convolve(noise, np.hanning(9), "same")
    level = audio.samples.std() / noise.std() * 10 ** (-random.uniform(3, 10) / 20)
    return Audio((audio.samples + level * noise).astype(np.float32), audio.rate)


def shortened(audio: Audio, random: Random) -> Audio:
    length = int(random.uniform(1.2, 2.0) * audio.rate)
    start = random.integers(len(audio.samples) - length)
    return Audio(audio.samples[start : start + length], audio.rate)


def gaussian_noise(pixels: Array, random: Random, sigma: float) -> Array:
    grain = random.normal(0, sigma, pixels.shape[:2])
    return _bytes(pixels + (grain if pixels.ndim == 2 else grain[..., None]))


def salt_and_pepper(pixels: Array, random: Random, share: float) -> Array:
    speckled, draw = pixels.copy(), random.random(pixels.shape[:2])
    speckled[draw < share / 2], speckled[draw > 1 - share / 2] = 0, 255
    return speckled


def uneven_light(pixels: Array, random: Random, swing: float) -> Array:
    """A grey picture's gain runs from 1 - swing to 1 + swing, in a random direction."""
    angle = random.uniform(0, 2 * np.pi)
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in pixels.shape), indexing="ij")
    ramp = across * np.cos(angle) + down * np.sin(angle)
    return _bytes(pixels * (1 + swing * ramp / np.abs(ramp).max()))


def video_frame(pixels: Array, random: Random) -> Array:
    """A simulated frame of a still: turned, scaled, sheared, shifted, blurred and grainy."""
    height, width = pixels.shape[:2]
    move: Array = cv2.getRotationMatrix2D(
        (width / 2, height / 2), random.normal(0, 6), random.uniform(0.85, 1.15)
    )
    shear, stretch = random.normal(0, 0.05, 2)
    move[0] += (stretch, shear, -(stretch * width + shear * height) / 2)
    move[:, 2] += random.normal(0, 4, 2)
    moved = cv2.warpAffine(pixels, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return gaussian_noise(
        cv2.GaussianBlur(moved, (0, 0), random.uniform(0.1, 2.0)), random, random.uniform(0, 8)
    )


def _bytes(values: Array) -> Array:
    rounded: Array = np.rint(values).clip(0, 255).astype(np.uint8)
    return rounded
