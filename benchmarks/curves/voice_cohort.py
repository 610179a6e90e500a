"""Clusters of fitting-half speakers who share one corpus and one channel, and sounds that are not speech."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from sklearn.linear_model import LogisticRegression

from benchmarks import degrading, samples
from benchmarks.conditions import voice_channels, voice_sounds
from benchmarks.conditions.condition import half
from biomux.media.audio import decode_audio
from biomux.sdk import Array, Audio, Unusable
from biomux_plugins.voice.filterbanks import filterbanks
from biomux_plugins.voice.network import EMBEDDER, embedding
from biomux_plugins.voice.speech import find_speech

CORPORA = ("librispeech", "speechocean")
CLUSTER_SIZE, LEAST_CLUSTER = 14, 10
ROUNDS = 12
"""How often each kind of channel is drawn."""


class Cluster(NamedTuple):
    corpus: str
    keys: Array


@cache
def speakers(corpus: str) -> list[list[Audio]]:
    clips: dict[str, list[Audio]] = {}
    for item in half("voice", corpus, fitting=True):
        clips.setdefault(item.subject, []).extend(decode_audio(p.read_bytes()) for p in item.files.values())
    return list(clips.values())


def key_of(audio: Audio) -> Array | None:
    """The extractor's key, without the checks that are being fitted."""
    try:
        frames = find_speech(filterbanks(audio)).frames
    except Unusable:
        return None
    return embedding(samples.components().models.get(EMBEDDER.name), frames)


def clusters() -> Iterator[Cluster]:
    kinds = (_clean, _clean, *voice_channels.FITTED)
    for turn in range(ROUNDS):
        corpus, telephone = CORPORA[turn % 2], turn % 3 == 2
        for number, kind in enumerate(kinds):
            random = np.random.default_rng([turn, number])
            channel = kind(random, random.uniform(0.2, 1))
            if random.random() < 0.3 and kind is not _clean:
                second = kinds[random.integers(len(kinds))]
                channel = voice_channels.chained(channel, second(random, random.uniform(0, 0.5)))
            people = speakers(corpus)
            clips = [people[at] for at in random.permutation(len(people))[:CLUSTER_SIZE]]
            heard = (
                voice_channels.through(channel, c[random.integers(len(c))], telephone=telephone)
                for c in clips
            )
            keys = [key for key in map(key_of, heard) if key is not None]
            if len(keys) >= LEAST_CLUSTER:
                yield Cluster(corpus, np.array(keys))


def speech_check(heard: Sequence[Cluster]) -> Array:
    """The weights, then the offset, of the log odds that a key is of speech."""
    random = np.random.default_rng(0)
    words = [
        key_of(degrading.shortened(clips[0], random)) for corpus in CORPORA for clips in speakers(corpus)
    ]
    speech = np.vstack([*(cluster.keys for cluster in heard), *(key for key in words if key is not None)])
    others = np.array([key for key in map(key_of, _other_sounds(random)) if key is not None])
    check = LogisticRegression(C=3, class_weight="balanced", max_iter=1000)
    check.fit(np.vstack([speech, others]), np.arange(len(speech) + len(others)) < len(speech))
    return np.append(check.coef_, check.intercept_).astype(np.float32)


def _other_sounds(random: np.random.Generator) -> Iterator[Audio]:
    """Made up, and ESC-10 at several speeds. Half go through a channel."""
    kinds = sorted((samples.DATA / "noise" / "esc10").iterdir())
    real = [decode_audio(path.read_bytes()) for kind in kinds for path in sorted(kind.iterdir())]
    sounds = [make(random) for make in voice_sounds.SOUNDS for _ in range(80)] + [
        soxr.resample(each.samples, each.rate * speed, voice_sounds.RATE)
        for each in real
        for speed in np.geomspace(0.6, 1.5, 12)
    ]
    rooms = (
        voice_channels.reverberation,
        voice_channels.hiss,
        voice_channels.overdrive,
        voice_channels.handset,
    )
    for sound in sounds:
        kind = rooms[random.integers(len(rooms))] if random.random() < 0.5 else _clean
        yield voice_channels.through(kind(random, random.uniform(0, 0.6)), voice_channels.recorded(sound))


def _clean(_: np.random.Generator, __: float) -> voice_channels.Channel:
    return lambda speech: speech
