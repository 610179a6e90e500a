"""Searches and SIMULATED streams: seeded changes of pose, blur and noise over a person's LFW pictures."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from benchmarks import degrading, samples
from benchmarks.embedded import Embedded, embedded_in
from biomux.engine.enrollment.registration import register
from biomux.engine.plugins.components import Components
from biomux.engine.requests import Capture, Enrollee, Query, Streaming
from biomux.evaluation import scoring
from biomux.evaluation.calibrating import first_templates, fit_curves, gather
from biomux.evaluation.datasets import trial_masks
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE, threshold
from biomux.media.folders import read_folder
from biomux.media.images import decode_image
from biomux.sdk import Curve, Image, Template
from biomux.settings import Settings
from biomux.storage.values import Policy
from biomux_plugins.face.extractor import FaceExtractor

FITTING_PEOPLE = 200
SIZES = (10, 100, 1000)
RATES = (1e-1, 1e-2)
FRAMES, FRAMES_A_SECOND = 30, 10
STREAMS_A_STRANGER = 3
NEVER = 1e-200
"""A rate that no look reaches, so that one pass shows the best score of every look."""


class RememberingFaces(FaceExtractor):
    """Extracts a frame once, however many galleries it is sent to."""

    people: dict[int, tuple[Image, Sequence[Image]]] = {}  # noqa: RUF012
    templates: dict[Image, Template] = {}  # noqa: RUF012

    def split(self, capture: Image) -> Sequence[Image]:
        if id(capture.pixels) not in self.people:
            self.people[id(capture.pixels)] = capture, super().split(capture)
        return self.people[id(capture.pixels)][1]

    def extract(self, capture: Image) -> Template:
        if capture not in self.templates:
            self.templates[capture] = super().extract(capture)
        return self.templates[capture]


def measure_strangers() -> dict[str, Any]:
    """Every person in turn is a stranger to galleries of the others."""
    people, step = list(_unseen()), len(_unseen()) - max(SIZES)
    best: dict[tuple[str, int], list[float]] = {}
    with _embedded() as embedded:
        for start in tqdm(range(0, len(people), step), "strangers", disable=None):
            others = people[start + step :] + people[:start]
            for size in SIZES:
                _enroll(embedded, f"{start}-{size}", others[:size])
            for person in people[start : start + step]:
                for take in range(STREAMS_A_STRANGER):
                    frames = _frames(_unseen()[person], seed=(people.index(person), take))
                    for size in SIZES:
                        for kind, score in _best_scores(embedded, f"{start}-{size}", frames).items():
                            best.setdefault((kind, size), []).append(score)
    ratios = {
        kind: {
            f"{size} enrolled at {rate:g}": float(
                np.mean(np.array(best[kind, size]) >= threshold(rate, size)) / rate
            )
            for size in SIZES
            for rate in RATES
        }
        for kind, _ in best
    }
    return {
        "worst_fpir_ratio": max(*ratios["single_call"].values(), *ratios["simulated_stream"].values()),
        "control_fpir_ratio": max(ratios["control_any_frame"].values()),
        "stranger_searches": len(best["single_call", SIZES[0]]),
        "observed_over_stated_fpir": ratios,
    }


def measure_genuine() -> dict[str, Any]:
    """The first picture is enrolled, among 1,000, and the stream is made of the others."""
    enrolled, used, missed = list(_unseen())[: max(SIZES)], [], {"early": 0, "fixed": 0}
    with _embedded() as embedded:
        _enroll(embedded, "all", enrolled)
        query = Query(FALSE_POSITIVE_RATE, "all")
        for seed, person in enumerate(tqdm(enrolled, "genuine", disable=None)):
            if pictures := _unseen()[person][1:]:
                frames = _frames(pictures, (seed,))
                count, events = _stream(embedded, query, frames)
                used.append(count)
                missed["early"] += events[-1].subject != person
                missed["fixed"] += _stream(embedded, query, frames, early=False)[1][-1].subject != person
    return {
        "genuine_simulated_streams": {
            "streams": len(used),
            "share_of_frames_used": float(np.mean(used) / FRAMES),
            "missed": missed["early"],
            "missed_by_a_fixed_window": missed["fixed"],
        }
    }


def _best_scores(embedded: Embedded, gallery: str, frames: Sequence[Capture]) -> dict[str, float]:
    def single(frame: Capture) -> float:
        recognition = embedded.engine.recognition(Query(NEVER, gallery, max_candidates=1))
        recognition.feed(frame)
        return recognition.finish()[0].score or 0

    singles, events = (
        [single(frame) for frame in frames],
        _stream(embedded, Query(NEVER, gallery, max_candidates=1), frames)[1],
    )
    return {
        "single_call": singles[0],
        "simulated_stream": max(e.score or 0 for e in events),
        "control_any_frame": max(singles),
    }


def _stream(
    embedded: Embedded, query: Query, frames: Sequence[Capture], *, early: bool = True
) -> tuple[int, list[Any]]:
    """The frames used, and the events."""
    recognition, events = embedded.engine.recognition(query, Streaming()), list[Any]()
    for count, frame in enumerate(frames, start=1):
        recognition.feed(frame)
        events += recognition.look() if early else []
        if recognition.done:
            return count, events
    return len(frames), events + recognition.finish()


def _frames(files: Sequence[Path], seed: Sequence[int]) -> list[Capture]:
    RememberingFaces.people.clear()
    RememberingFaces.templates.clear()
    random, pictures = np.random.default_rng(seed), [decode_image(path.read_bytes()).rgb for path in files]
    shots = (degrading.video_frame(pictures[random.integers(len(pictures))], random) for _ in range(FRAMES))
    return [
        Capture("face", Image(pixels), offset_seconds=at / FRAMES_A_SECOND) for at, pixels in enumerate(shots)
    ]


@cache
def _unseen() -> dict[str, list[Path]]:
    return dict(list(read_folder(samples.DATA / "face" / "lfw").subjects.items())[FITTING_PEOPLE:])


@cache
def _curves() -> dict[str, dict[str, Curve]]:
    pipeline, items = (
        samples.pipeline(),
        [item for item in samples.items("face", "lfw") if item.subject not in _unseen()],
    )
    matcher, templates = pipeline.matcher("face"), first_templates(scoring.acquire_all(pipeline, items))
    return {matcher.space: fit_curves("face", gather(pipeline, matcher, templates, trial_masks(items)))}


@cache
def _first_picture(person: str) -> scoring.Acquired:
    return scoring.acquire(samples.pipeline(), [Capture("face", _unseen()[person][0].read_bytes())])


def _enroll(embedded: Embedded, gallery: str, people: Sequence[str]) -> None:
    embedded.engine.galleries.create(gallery, Policy(skip_liveness=True))
    embedded.store.galleries.update(gallery, lambda created: replace(created, curves=_curves()))
    pipeline = embedded.engine.pipeline(gallery)
    for person in people:
        register(
            embedded.store, embedded.indexes, pipeline, Enrollee(person, gallery), _first_picture(person).take
        )


@contextmanager
def _embedded() -> Iterator[Embedded]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), models_dir=samples.MODELS, plugins=("face", "fusion"))
        components = Components(settings)
        components.plugins.extractors["face"] = RememberingFaces
        with embedded_in(folder, components) as embedded:
            yield embedded
