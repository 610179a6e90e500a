"""How many true callers Compare misses at 8 kHz mu-law, alone and taking turns with an agent."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.degrading import mulaw_bytes
from biomux.engine.compare import compare
from biomux.engine.requests import Capture, Query
from biomux.evidence.thresholds import FALSE_MATCH_RATE
from biomux.media.audio import decode_audio, raw_audio
from biomux.sdk import Array, Audio

RATE, TURN_SECONDS = 16_000, 3


def run() -> dict[str, Any]:
    """Each speaker with two sittings enrolls from either and calls from the other, for 4 s or about 16 s."""
    trials = [pair for first, rest in _sittings() for pair in ((first, rest), (rest, first))]
    figures: dict[str, Any] = {"calls": len(trials)}
    for line, (enrolled, called) in product(("wideband", "telephone"), ((1, 1), (1, None), (None, None))):
        name = f"enrolled by {line}, {'4 s' if enrolled else 'long'}; call {'4 s' if called else 'long'}"
        figures[name] = _missed(
            [
                (_sent(np.hstack(reference[:enrolled]), line), _sent(np.hstack(call[:called]), "telephone"))
                for reference, call in trials
            ]
        )
    agents = [np.hstack(call) for _, call in trials[2:] + trials[:2]]
    talks = [taking_turns(agent, np.hstack(call)) for agent, (_, call) in zip(agents, trials, strict=True)]
    for name, mono, channel in (
        ("channel chosen", False, 1),
        ("two channels", False, None),
        ("mono", True, None),
    ):
        figures[f"wideband with an agent, {name}"] = _missed(
            [
                (_sent(np.hstack(reference), "wideband"), _talk(talk, mono, channel))
                for (reference, _), talk in zip(trials, talks, strict=True)
            ]
        )
    return figures


def taking_turns(agent: Array, caller: Array) -> Array:
    """Samples x 2 channels. The agent begins."""
    turn = TURN_SECONDS * RATE
    turns = min(len(agent), len(caller)) // turn
    talk = np.zeros((turns, 2, turn, 2), np.float32)
    for channel, speech in enumerate((agent, caller)):
        talk[:, channel, :, channel] = speech[: turns * turn].reshape(turns, turn)
    return talk.reshape(-1, 2)


def _sittings() -> list[tuple[list[Array], list[Array]]]:
    """By speaker: the clips of the first sitting, and the others."""
    found = []
    for folder in sorted((samples.DATA / "voice" / "librispeech").iterdir()):
        files = sorted(folder.iterdir())
        first = [path for path in files if path.name.split("_")[0] == files[0].name.split("_")[0]]
        if len(first) < len(files):
            clips = [decode_audio(path.read_bytes()).samples for path in files]
            found.append((clips[: len(first)], clips[len(first) :]))
    return found


def _sent(speech: Array, line: str) -> Capture:
    audio = Audio(speech, RATE)
    return Capture("voice", audio if line == "wideband" else raw_audio(mulaw_bytes(audio), "mulaw", 8000, 1))


def _talk(talk: Array, mono: bool, channel: int | None) -> Capture:
    heard = Audio(talk.sum(axis=1), RATE) if mono else raw_audio(talk.tobytes(), "float32", RATE, 2)
    return Capture("voice", heard, channel=channel)


def _missed(trials: Sequence[tuple[Capture, Capture]]) -> dict[str, int]:
    query = Query(FALSE_MATCH_RATE, subject="")
    scores = [compare(samples.pipeline(), query, [reference], [call]).score for reference, call in trials]
    return {f"missed_at_{level}": sum(not (score or 0) >= level for score in scores) for level in (3, 4)}
