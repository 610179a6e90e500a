"""Recordings for the voice tests."""

import io
import wave

import numpy as np

from biomux.media.audio import decode_audio
from biomux_client import captures
from tests.harness import voice


def said(person, *takes):
    return np.hstack([decode_audio(voice(person, take).file).samples for take in takes])


def pcm(samples):
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def wav(samples, rate=16000, channel=None):
    """Of samples, or samples x channels."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((samples[:1].size or 1, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm(samples))
    return captures.file("voice", file.getvalue(), channel=channel)


def live(samples, channel=None):
    """Half a second at a time, as a line sends it."""
    return [
        captures.audio(
            pcm(samples[at : at + 8000]),
            16000,
            channels=samples[0].size,
            channel=channel,
            offset_seconds=at / 16000,
        )
        for at in range(0, len(samples), 8000)
    ]
