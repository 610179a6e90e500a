"""Clusters of fitting-half speakers who share one corpus and one channel, and sounds that are not speech."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from sklearn.linear_model import LogisticRegression

from benchmarks import degrading, samples
from benchmarks.conditions import voice_changers, voice_channels, voice_sounds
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
LEAST_CHANGE = 0.3
"""A weaker change leaves a voice that someone might have."""


class Cluster(NamedTuple):
    corpus: str
    keys: Array
    clean_keys: Array
    """Of the same clips, as they were recorded."""
    changed: bool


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
        for number, kind in enumerate(kinds):
            random = np.random.default_rng([turn, number])
            channel = kind(random, random.uniform(0.2, 1))
            if random.random() < 0.3 and kind is not _clean:
                second = kinds[random.integers(len(kinds))]
                channel = voice_channels.chained(channel, second(random, random.uniform(0, 0.5)))
            heard = _heard(channel, turn, CLUSTER_SIZE, random, changed=kind is voice_channels.wrong_speed)
            if len(heard.keys) >= LEAST_CLUSTER:
                yield heard


def changed_clusters() -> Iterator[Cluster]:
    """A changer sends high and low voices to different places, so each draw is halved where it is widest."""
    changers = (*voice_changers.FITTED, voice_channels.mp3)
    for turn, strength in enumerate(np.linspace(0.15, 1, ROUNDS)):
        # Noise suppression needs as many centres, but in the check it would count against clean voices.
        for number, kind in enumerate((*changers, voice_channels.noise_suppression)):
            random = np.random.default_rng([turn, number, 1])
            changed = kind in changers and strength >= LEAST_CHANGE
            heard = _heard(kind(random, strength), turn, 2 * CLUSTER_SIZE, random, changed=changed)
            if len(keys := heard.keys) >= 2 * LEAST_CLUSTER:
                widest = np.linalg.svd(keys - keys.mean(axis=0), full_matrices=False)[2][0]
                for part in np.array_split(np.argsort(keys @ widest), 2):
                    yield heard._replace(keys=keys[part], clean_keys=heard.clean_keys[part])


def _heard(
    channel: voice_channels.Channel, turn: int, count: int, random: np.random.Generator, *, changed: bool
) -> Cluster:
    """The corpora take turns, and every third turn is by telephone."""
    corpus, telephone = CORPORA[turn % 2], turn % 3 == 2
    people, keys, clean_keys = speakers(corpus), [], []
    for person in random.permutation(len(people))[:count]:
        take = random.integers(len(people[person]))
        key = key_of(voice_channels.through(channel, people[person][take], telephone=telephone))
        if key is not None:
            keys.append(key)
            clean_keys.append(_clean_key(corpus, person, take))
    return Cluster(corpus, np.array(keys), np.array(clean_keys), changed)


@cache
def _clean_key(corpus: str, person: int, take: int) -> Array | None:
    return key_of(speakers(corpus)[person][take])


def centres(heard: Sequence[Cluster]) -> Array:
    """Each cluster's mean, less what its few speakers' own voices add. Damping that would cost true matches."""
    usual = {
        corpus: np.vstack([cluster.clean_keys for cluster in heard if cluster.corpus == corpus]).mean(axis=0)
        for corpus in {cluster.corpus for cluster in heard}
    }
    found = []
    for corpus, keys, clean_keys, _ in heard:
        own = clean_keys - clean_keys.mean(axis=0)
        surviving = np.vdot(keys, own) / np.vdot(own, own)
        found.append(keys.mean(axis=0) - surviving * (clean_keys.mean(axis=0) - usual[corpus]))
    return np.array(found, np.float16)


def change_check(heard: Sequence[Cluster]) -> Array:
    changed, others = ([c.keys for c in heard if c.changed == wanted] for wanted in (True, False))
    return _linear_check(np.vstack(changed), np.vstack(others))


def speech_check(heard: Sequence[Cluster]) -> Array:
    random = np.random.default_rng(0)
    words = [
        key_of(degrading.shortened(clips[0], random)) for corpus in CORPORA for clips in speakers(corpus)
    ]
    speech = np.vstack([*(cluster.keys for cluster in heard), *(key for key in words if key is not None)])
    return _linear_check(
        speech, np.array([key for key in map(key_of, _other_sounds(random)) if key is not None])
    )


def _linear_check(wanted: Array, others: Array) -> Array:
    """The weights, then the offset, of the log odds that a key is one of the wanted."""
    check = LogisticRegression(C=3, class_weight="balanced", max_iter=1000)
    check.fit(np.vstack([wanted, others]), np.arange(len(wanted) + len(others)) < len(wanted))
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
