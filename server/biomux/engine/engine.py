"""Every use case that an interface offers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from biomux.engine.assessment import assess
from biomux.engine.compare import compare
from biomux.engine.enrollment.enrollment import Enrollment
from biomux.engine.enrollment.registration import register
from biomux.engine.galleries import GalleryManager
from biomux.engine.matching.claim import Claim
from biomux.engine.matching.cohort import GalleryCohort
from biomux.engine.matching.deciders import Decider, Identification
from biomux.engine.matching.joint_search import JointSearch, joint_gallery
from biomux.engine.monitoring import feedback
from biomux.engine.monitoring.accuracy_monitor import AccuracyMonitor
from biomux.engine.monitoring.drift import Drift
from biomux.engine.plugins.bundles import prune_bundles
from biomux.engine.plugins.components import Components
from biomux.engine.plugins.pipeline import Pipeline, plain_pipeline
from biomux.engine.plugins.previous_models import PreviousModels, TwoModelPipeline
from biomux.engine.recognition import Recognition
from biomux.engine.requests import RECORD, Capture, Enrollee, Query, Streaming
from biomux.engine.results import Assessment, Decision
from biomux.engine.subjects import SubjectManager
from biomux.names import DEFAULT_GALLERY
from biomux.sdk import Slot
from biomux.search.indexes import Indexes
from biomux.security.lockout import Lockout
from biomux.storage.store import Store


class Engine:
    def __init__(self, components: Components, store: Store, indexes: Indexes) -> None:
        self._components = components
        self._store = store
        self._indexes = indexes
        self._lockout = Lockout(store.database)
        self._cohort = GalleryCohort(indexes, store.subjects)
        self._drift = Drift()
        settings = components.settings
        changing = settings.previous_models_dir or settings.previous_triton
        self._previous = PreviousModels(settings, components) if changing else None
        self.media = {trait: kind.medium for trait, kind in components.plugins.extractors.items()}
        """By trait: `Image` or `Audio`."""
        self.positions = components.positions
        self.galleries = GalleryManager(components, store, indexes)
        self.subjects = SubjectManager(components, store, indexes, self._lockout, self.pipeline)
        self.monitor = AccuracyMonitor(store, self.pipeline)

    def pipeline(self, *gallery_names: str) -> Pipeline:
        """As the gallery stands at this moment. For several, one that reads captures for them all."""
        galleries = [self._store.galleries.get(name) for name in gallery_names]
        gallery = joint_gallery(galleries) if galleries[1:] else galleries[0]
        if self._previous and not gallery.policy.bundle:
            return TwoModelPipeline(self._components, gallery, self._previous)
        return Pipeline(self._components, gallery)

    def recognition(self, query: Query, streaming: Streaming | None = None) -> Recognition:
        decider: Decider
        if query.subject is None:
            search = Identification(query, self._indexes, self._cohort, self._drift.note)
            decider = JointSearch(search, self.pipeline) if query.galleries[1:] else search
        else:
            query = replace(query, subject=self._store.subjects.enrolled_as(query.gallery, query.subject))
            decider = Claim(query, self._store, self._lockout, self._cohort)
        make_token = (
            partial(feedback.make_token, self._store, query.subject) if query.want_feedback_token else None
        )
        return Recognition(partial(self.pipeline, *query.galleries), decider, streaming, make_token)

    def enrollment(self, enrollee: Enrollee, *, streaming: bool = False) -> Enrollment:
        pipeline = self.pipeline(enrollee.gallery)
        enrollee = replace(
            enrollee, subject=self._store.subjects.enrolled_as(enrollee.gallery, enrollee.subject)
        )
        store = partial(register, self._store, self._indexes, pipeline, enrollee)
        return Enrollment(pipeline, store, streaming=streaming, skip_unusable=enrollee.skip_unusable)

    def compare(
        self,
        query: Query,
        references: Iterable[Capture],
        probes: Iterable[Capture],
        check_liveness: bool = False,
    ) -> Decision:
        """With the shipped curves. A network that has none takes those of the default gallery."""
        pipeline, references = plain_pipeline(self._components), list(references)
        traits = {capture.trait for capture in references} - {RECORD}
        if not all(pipeline.extractor(Slot(trait)).curves for trait in traits):
            curves = self._store.galleries.get(DEFAULT_GALLERY).curves
            pipeline = pipeline.for_gallery(replace(pipeline.gallery, curves=curves))
        return compare(pipeline, query, references, probes, check_liveness=check_liveness)

    def assess(self, captures: Iterable[Capture]) -> list[Assessment]:
        return assess(plain_pipeline(self._components), captures)

    def forget_deleted_galleries(self) -> None:
        galleries = self._store.galleries.page()
        self._drift.keep_only(galleries)
        prune_bundles(self._components, galleries)

    def label(self, token: bytes, truth: str | None) -> tuple[int, int]:
        return feedback.label(self._store, self.pipeline, token, truth)

    def gallery_of_token(self, token: bytes) -> str:
        return feedback.open_token(self._store, token).gallery
