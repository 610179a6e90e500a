"""Measures each gallery's error rates while it serves, and tightens a curve that proves too lenient."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biomux.engine.matching.all_pairs import Take, score_all_pairs
from biomux.engine.matching.comparison import FUSED
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.errors import BiomuxError
from biomux.evidence import tightening
from biomux.sdk import Array
from biomux.storage.sql.trials import Trial
from biomux.storage.store import Store
from biomux.storage.values import Gallery, Subject
from biomux.telemetry.accuracy import TrialSet

SAMPLED_SUBJECTS = 250
TAKES_PER_SUBJECT = 8
MOST_TAKES = 600
SURVEY_REST = 20
"""A gallery rests this many times as long as its survey took, so it takes a twentieth of one core at most."""

log = logging.getLogger(__name__)


class Measured(NamedTuple):
    gallery: Gallery
    trial_sets: list[TrialSet]
    time: float
    """When they were last known to be current."""


class AccuracyMonitor:
    """Feedback and surveys are measured by separate jobs, since a survey can take minutes."""

    def __init__(self, store: Store, pipeline_of: Callable[[str], Pipeline]) -> None:
        self.provisional: dict[tuple[str, str], bool] = {}
        """By gallery and trait."""
        self._store = store
        self._pipeline_of = pipeline_of
        self._feedback: dict[str, Measured] = {}
        self._surveys: dict[str, Measured] = {}
        self._rest_until: dict[str, float] = {}

    @property
    def trial_sets(self) -> list[TrialSet]:
        measured = [*self._feedback.values(), *self._surveys.values()]
        return [replace(one, current_at=each.time) for each in measured for one in each.trial_sets]

    @property
    def ages(self) -> dict[tuple[str, str], float]:
        """By gallery and source, in seconds."""
        return {
            (each.gallery.name, source): time.time() - each.time
            for source, measured in (("feedback", self._feedback), ("gallery", self._surveys))
            for each in measured.values()
        }

    def measure_feedback(self) -> None:
        feedback, provisional = {}, dict[tuple[str, str], bool]()
        for gallery in self._store.galleries.page():
            with _unless_broken(gallery):
                provisional |= _provisional(self._pipeline_of(gallery.name))
                now = time.time()
                feedback[gallery.uid] = Measured(
                    gallery, _labelled(gallery, self._store.trials.latest(gallery)), now
                )
        self._feedback, self.provisional = feedback, provisional

    def survey_galleries(self) -> None:
        """A gallery's own pairs are scored again only if it has changed, and has rested since its last survey."""
        galleries, now = self._store.galleries.page(), time.time()
        self._surveys = {
            gallery.uid: earlier._replace(time=now) if earlier.gallery == gallery else earlier
            for gallery in galleries
            if (earlier := self._surveys.get(gallery.uid))
        }
        self._rest_until = {uid: until for uid, until in self._rest_until.items() if until > now}
        for gallery in sorted(galleries, key=lambda each: each.subject_count):
            earlier = self._surveys.get(gallery.uid)
            if (earlier and earlier.gallery == gallery) or gallery.uid in self._rest_until:
                continue
            with _unless_broken(gallery):
                start = time.thread_time()
                self._surveys = self._surveys | {
                    gallery.uid: Measured(gallery, self._survey(gallery.name), now)
                }
                self._rest_until[gallery.uid] = time.time() + SURVEY_REST * (time.thread_time() - start)

    def _survey(self, name: str) -> list[TrialSet]:
        pipeline = self._pipeline_of(name)
        subjects = self._store.subjects.random(pipeline.gallery, SAMPLED_SUBJECTS, pipeline.gallery.revision)
        owned = [
            (rank, at, take) for at, s in enumerate(subjects) for rank, take in enumerate(_takes(pipeline, s))
        ]
        owned = sorted(sorted(owned, key=lambda each: each[0])[:MOST_TAKES], key=lambda each: each[1])
        owners, found = np.array([at for _, at, _ in owned], int), []
        created = np.array([subject.create_time for subject in subjects])
        for trait, matrix in score_all_pairs(pipeline, [take for *_, take in owned]).items():
            pairs = np.nonzero(~np.isnan(matrix))
            one, other, scores = owners[pairs[0]], owners[pairs[1]], matrix[pairs].astype(np.float64)
            genuine, cross = scores[one == other], one != other
            impostor = scores[cross]
            if len(np.union1d(one, other)) >= tightening.MIN_SUBJECTS:
                impostor = impostor[tightening.between_different_people(one[cross], other[cross], impostor)]
                if trait != FUSED:
                    self._tighten(pipeline, trait, impostor)
            if len(scores):
                times = created[np.union1d(one, other)]
                found.append(TrialSet.of(name, trait, "gallery", genuine, impostor, times))
        return found

    def _tighten(self, pipeline: Pipeline, trait: str, impostor: Array) -> None:
        if (factor := tightening.excess(impostor)) <= 1:
            return
        matcher = pipeline.matcher(trait)
        stricter = {
            name: tightening.tightened(curve, factor) for name, curve in pipeline.curves(matcher).items()
        }

        def change(gallery: Gallery) -> Gallery:
            # Another replica, or `biomux calibrate`, may have got there first.
            measured = gallery.curves.get(matcher.space) == pipeline.gallery.curves.get(matcher.space)
            return (
                replace(gallery, curves={**gallery.curves, matcher.space: stricter}) if measured else gallery
            )

        self._store.galleries.update(pipeline.gallery.name, change)
        log.warning(
            "Strangers in gallery %s score too high: %s scores are now divided by %.2f",
            pipeline.gallery.name,
            trait,
            factor,
        )


@contextmanager
def _unless_broken(gallery: Gallery) -> Iterator[None]:
    try:
        yield
    except BiomuxError as error:
        log.warning("The error rates of gallery %s were not measured: %s", gallery.name, error)


def _provisional(pipeline: Pipeline) -> dict[tuple[str, str], bool]:
    found = {}
    for trait in pipeline.traits:
        with suppress(BiomuxError):
            matcher = pipeline.matcher(trait)
            curves = pipeline.curves(matcher).values()
            found[pipeline.gallery.name, matcher.trait] = not curves or any(c.provisional for c in curves)
    return found


def _takes(pipeline: Pipeline, subject: Subject) -> list[Take]:
    """The subject's first template of each trait, then the second of each, and so on."""
    by_trait: dict[str, list[TemplateSet]] = defaultdict(list)
    for entry in subject.entries:
        try:
            matcher = pipeline.matcher(entry.trait)
        except BiomuxError:
            continue  # a trait that is down must not blind the monitor to the others
        if matcher.space == entry.space and pipeline.curves(matcher):
            by_trait[entry.trait].append(TemplateSet(matcher, entry.position, [entry.template]))
    count = min(max(map(len, by_trait.values()), default=0), TAKES_PER_SUBJECT)
    return [
        [template_sets[take] for template_sets in by_trait.values() if take < len(template_sets)]
        for take in range(count)
    ]


def _labelled(gallery: Gallery, trials: Sequence[Trial]) -> list[TrialSet]:
    by_trait: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for trial in trials:
        by_trait[trial.trait].append((trial.subject == trial.person, trial.score, trial.time))
    columns = {trait: np.array(rows).T for trait, rows in by_trait.items()}
    return [
        TrialSet.of(gallery.name, trait, "feedback", scores[genuine == 1], scores[genuine == 0], times)
        for trait, (genuine, scores, times) in columns.items()
    ]
