"""Voices that share a corpus, a pitch, a microphone, a room or a line."""

from collections.abc import Callable

import numpy as np

from benchmarks import degrading
from benchmarks.conditions import voice_changers as changers
from benchmarks.conditions import voice_channels as channels
from benchmarks.conditions.condition import Alteration, Condition, half
from biomux.evaluation.datasets import Item
from biomux.media.audio import decode_audio
from biomux.sdk import Audio

Kind = Callable[[np.random.Generator, float], channels.Channel]

STRENGTHS = {"mild": 0.2, "medium": 0.55, "severe": 0.9}
GRADED = (
    *(channels.clipping, channels.overdrive, channels.reverberation, channels.muffling, channels.opus),
    *(changers.too_fast, changers.too_slow),
)
HIGH_VOICE_HZ = 165
SEED = 1000
"""Other channels than those that were fitted on."""


def conditions() -> list[Condition]:
    read, learners = half("voice", "librispeech"), half("voice", "speechocean")
    found = [Condition("librispeech", read), Condition("speechocean", learners, in_short_form=True)]
    for corpus, items in (("librispeech", read), ("speechocean", learners)):
        high = [_pitch(item) > HIGH_VOICE_HZ for item in items]
        found += [
            Condition(
                f"{corpus}, high voices", [i for i, is_high in zip(items, high, strict=True) if is_high]
            ),
            Condition(
                f"{corpus}, low voices", [i for i, is_high in zip(items, high, strict=True) if not is_high]
            ),
            Condition(f"{corpus}, 8 kHz mu-law", items, _heard(degrading.telephone)),
            Condition(f"{corpus}, handset and mu-law", items, shared(channels.handset, 0.7, telephone=True)),
            Condition(f"{corpus}, under 2 s", items, _heard(degrading.shortened)),
        ]
    for kind in (*channels.FITTED, *channels.UNFITTED, *changers.FITTED, *changers.UNFITTED):
        name = kind.__name__.replace("_", " ")
        found += [
            Condition(
                f"{name}, {grade}",
                read,
                shared(kind, STRENGTHS[grade]),
                in_short_form=(kind, grade) == (channels.clipping, "medium"),
            )
            for grade in (STRENGTHS if kind in GRADED else ("medium", "severe"))
        ]
    found.append(Condition("noise suppression, utmost", read, shared(channels.noise_suppression, 1)))
    return found + [
        Condition(f"speechocean, {kind.__name__}", learners, shared(kind, STRENGTHS["medium"]))
        for kind in (
            *GRADED,
            channels.music,
            channels.resonances,
            channels.mp3,
            changers.child,
            changers.deep,
            changers.helium,
            changers.robot,
        )
    ]


def shared(kind: Kind, strength: float, *, telephone: bool = False) -> Alteration:
    channel = kind(np.random.default_rng(SEED), strength)
    return lambda file, _: channels.through(channel, decode_audio(file), telephone=telephone)


def _heard(change: Callable[[Audio, np.random.Generator], Audio]) -> Alteration:
    return lambda file, random: change(decode_audio(file), random)


def _pitch(item: Item) -> float:
    """The median over the louder frames, by autocorrelation."""
    (path,) = item.files.values()
    audio, size = decode_audio(path.read_bytes()), 800
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    loud = frames[frames.std(axis=1) > audio.samples.std()]
    echoes = np.fft.irfft(np.abs(np.fft.rfft(loud, 2 * size)) ** 2)
    shortest, longest = audio.rate // 350, audio.rate // 70
    return float(audio.rate / np.median(shortest + echoes[:, shortest:longest].argmax(axis=1)))
