"""What Compare with `check_liveness` makes of copies, of real second captures and of cards, on held-out people."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks import samples
from benchmarks.conditions import voice_channels
from benchmarks.conditions.condition import half
from benchmarks.fusion.liveness import NUAA_TUNING_PEOPLE
from benchmarks.selfies.cards import card, holding
from benchmarks.selfies.copying import COPIES, rephotographed
from benchmarks.selfies.faces import frames, photographs, talkers
from biomux.engine.compare import compare
from biomux.engine.requests import Capture, Query
from biomux.evidence.thresholds import FALSE_MATCH_RATE
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.sdk import Array, Audio, Image

T = TypeVar("T")
Content = Path | Array | Audio


def of_faces() -> dict[str, Any]:
    random, vidtimit, live, prints = (
        np.random.default_rng(1),
        _files("face", "vidtimit"),
        _nuaa("live"),
        _nuaa("print"),
    )
    originals = [_rgb(path) for paths in (vidtimit, live, _files("face", "lfw")) for path in _some(paths, 20)]
    clips = [list(frames(clip)) for clip in talkers(fitting=False)]
    of_one = [
        (a, b) for a, b in combinations(vidtimit, 2) if a.parent == b.parent and a.name[:3] == b.name[:3]
    ]
    pairs: dict[str, Sequence[tuple[Content, Content]]] = {
        "LFW, two photos": _some(_neighbours("face", "lfw"), 150),
        "VidTIMIT, two sentences of one sitting": [(a, b) for a, b in of_one if a.stem[:-4] != b.stem[:-4]],
        "VidTIMIT, under a second apart": [(a, b) for a, b in of_one if a.stem[:-4] == b.stem[:-4]],
        "NUAA, frames of one sitting": _some(
            [(a, b) for a, b in combinations(live, 2) if a.name[:13] == b.name[:13]], 100
        ),
        "GRID, 2 to 3 s apart": [(c[a], c[b]) for c in clips for a in (1, 6, 12, 18) for b in (68, 71, 74)],
        "NUAA, a print of another photo": [(a, b) for b in prints for a in _of_person(live, b)[:1]],
        "NUAA, one print twice, mostly bent": [
            (a, b) for a, b in pairwise(prints) if a.name[:4] == b.name[:4]
        ],
    }
    pairs |= {name: [(rgb, copy(rgb, random)) for rgb in originals] for name, copy in COPIES.items()}
    return {name: _answers("face", each) for name, each in pairs.items()}


def of_cards() -> dict[str, Any]:
    """The selfie is from another sitting than the portrait."""
    random, faces = np.random.default_rng(1), photographs("vidtimit", fitting=False)
    people = [
        [face for face in faces if face.person == person] for person in sorted({f.person for f in faces})
    ]
    trials = [
        (own[at], card(own[at]), card(own[at + 2]), own[-1 - at], stranger[-1 - at])
        for own, stranger in pairwise([*people, people[0]])
        for at in (0, 1)
    ]
    pairs: dict[str, list[tuple[Content, Content]]] = {}
    for portrait, own_card, other_card, holder, stranger in trials:
        scan, cases = rephotographed(own_card, random), dict[str, tuple[Content, Content]]()
        cases["its owner"] = scan, holder.capture.rgb
        cases["the card again"] = scan, rephotographed(own_card, random)
        cases["its ghost, enlarged"] = scan, np.kron(own_card[150:400, 320:545], np.ones((2, 2, 1), np.uint8))
        cases["the photo on it"] = scan, portrait.capture.rgb
        for size in (0.3, 0.7, 1.2, 1.6):
            cases[f"held by its owner, at {size}"] = scan, holding(holder, own_card, size)
            cases[f"held by a stranger, at {size}"] = scan, holding(stranger, own_card, size)
            cases[f"another card held by a stranger, at {size}"] = scan, holding(stranger, other_card, size)
        for name, pair in cases.items():
            pairs.setdefault(name, []).append(pair)
    return {name: _answers("face", each) for name, each in pairs.items()}


def of_other_traits() -> dict[str, Any]:
    figures, random = {}, np.random.default_rng(1)
    for trait, names in samples.SETS.items():
        if trait == "face":
            continue
        real = _some([pair for name in names for pair in _neighbours(trait, name)], 50)
        originals = [path for path, _ in _some(real, 6)]
        copies: list[tuple[Content, Content]]
        if trait == "voice":
            kinds = (
                voice_channels.opus,
                voice_channels.mp3,
                voice_channels.handset,
                voice_channels.reverberation,
            )
            copies = [
                (path, voice_channels.through(kind(random, 0.6), decode_audio(path.read_bytes())))
                for path in originals
                for kind in kinds
            ]
        else:
            edits = [COPIES[name] for name in ("resaved", "rescaled", "cropped", "turned", "brightened")]
            copies = [(path, edit(_rgb(path), random)) for path in originals for edit in edits]
        figures[trait] = {"two captures": _answers(trait, real), "copies": _answers(trait, copies)}
    return figures


def _answers(trait: str, pairs: Iterable[tuple[Content, Content]]) -> str:
    def capture(content: Content) -> Capture:
        if isinstance(content, Path):
            return Capture(trait, content.read_bytes())
        return Capture(trait, content if isinstance(content, Audio) else Image(np.ascontiguousarray(content)))

    decisions = (
        compare(
            samples.pipeline(), Query(FALSE_MATCH_RATE), [capture(one)], [capture(other)], check_liveness=True
        )
        for one, other in pairs
    )
    counts = Counter(each.reason_code or each.outcome.name for each in decisions)
    return f"{counts.total()} pairs: " + ", ".join(
        f"{count} {answer}" for answer, count in counts.most_common()
    )


def _files(trait: str, name: str) -> list[Path]:
    return [path for item in half(trait, name) for path in item.files.values()]


def _neighbours(trait: str, name: str) -> list[tuple[Path, Path]]:
    """Captures that follow one another are the most alike."""
    return [(one, other) for one, other in pairwise(_files(trait, name)) if one.parent == other.parent]


def _nuaa(kind: str) -> list[Path]:
    paths = sorted((samples.DATA / "spoof" / "nuaa" / kind).iterdir())
    return [path for path in paths if not path.name.startswith(NUAA_TUNING_PEOPLE)]


def _of_person(paths: Sequence[Path], like: Path) -> list[Path]:
    return [path for path in paths if path.name[:4] == like.name[:4]]


def _some(items: Sequence[T], most: int) -> list[T]:
    return [items[at] for at in np.unique(np.linspace(0, len(items) - 1, most).astype(int))]


def _rgb(path: Path) -> Array:
    return decode_image(path.read_bytes()).rgb
