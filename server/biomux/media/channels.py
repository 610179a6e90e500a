"""Chooses, mixes and separates the channels of a recording."""

import numpy as np

from biomux.sdk import Array, Audio, InvalidRequest

STEP_SECONDS = 0.02
SAME_SOUND_CORRELATION = 0.7
"""Of two channels' loudness over time. Microphones in one room rise and fall together; a call's sides don't."""


def channels_of(audio: Audio) -> Array:
    """Channels x samples."""
    return audio.samples[None] if audio.channels is None else audio.channels


def chosen(audio: Audio, channel: int | None) -> Audio:
    if channel is None:
        return audio
    if channel >= len(channels := channels_of(audio)):
        raise InvalidRequest(
            "BAD_AUDIO", f"channel is {channel}, but the audio has {len(channels)}, counted from 0."
        )
    return Audio(channels[channel], audio.rate)


def mixed(channels: Array, rate: int) -> Audio:
    """A channel that is wired the other way round is turned over, or it would cancel the rest."""
    if len(channels) == 1:
        return Audio(channels[0], rate)
    products = channels @ channels.T
    signs = np.where(products[products.diagonal().argmax()] < 0, -1, 1)
    return Audio((signs * signs[0] / len(channels)).astype(np.float32) @ channels, rate, channels)


def sides(audio: Audio) -> list[Audio]:
    """The mix or, if they carry different sounds, each of the two loudest channels."""
    step, mix = round(STEP_SECONDS * audio.rate), Audio(audio.samples, audio.rate)
    if audio.channels is None or (steps := len(audio.samples) // step) < 2:
        return [mix]
    loudness = audio.channels[:, : steps * step].reshape(-1, steps, step).std(axis=2, dtype=np.float64)
    loudest = np.sort(np.argsort(-loudness.mean(axis=1))[:2])
    (first, shared), (_, second) = np.cov(loudness[loudest])
    if shared >= SAME_SOUND_CORRELATION * np.sqrt(first * second):
        return [mix]
    return [Audio(audio.channels[at], audio.rate) for at in loudest]
