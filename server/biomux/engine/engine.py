"""The engine's door: each operation that an interface offers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from biomux.engine import feedback
from biomux.engine.attempts import Claim, Verification
from biomux.engine.bundles import install_bundle
from biomux.engine.drift import Drift
from biomux.engine.enrolment import Enrolment
from biomux.engine.plugins import guarded
from biomux.engine.questions import Search
from biomux.engine.recognition import Recognition
from biomux.engine.registering import register
from biomux.engine.requests import Enrollee, Query, Streaming
from biomux.engine.spaces import PreviousModels, TwoSpaces
from biomux.engine.system import System
from biomux.engine.toolkit import Toolkit
from biomux.engine.watch import Watch
from biomux.errors import InvalidRequest
from biomux.gallery.store import Store
from biomux.gallery.values import Gallery, Policy
from biomux.sdk import Slot


class Engine:
    def __init__(self, toolkit: Toolkit, store: Store) -> None:
        self.toolkit = toolkit
        self.store = store
        self.watch = Watch(store, self.system)
        self._drift = Drift()
        changing = toolkit.settings.previous_models_dir or toolkit.settings.previous_triton
        self._previous = PreviousModels(toolkit.settings, toolkit) if changing else None

    def system(self, gallery_name: str) -> System:
        """As the gallery stands at this moment."""
        gallery = self.store.galleries.get(gallery_name)
        if self._previous and not gallery.policy.bundle:
            return TwoSpaces(self.toolkit, gallery, self._previous)
        return System(self.toolkit, gallery)

    def recognition(self, query: Query, streaming: Streaming | None = None) -> Recognition:
        make_token = (
            partial(feedback.make_token, self.store, query.subject) if query.want_feedback_token else None
        )
        system = partial(self.system, query.gallery)
        if query.subject is not None:
            # An unknown subject is an error before any capture is looked at.
            self.store.subjects.get(self.store.galleries.get(query.gallery), query.subject)
            return Verification(system, Claim(query, self.store), streaming, make_token)
        return Recognition(system, Search(query, self.store, self._drift), streaming, make_token)

    def enrolment(self, enrollee: Enrollee, *, streaming: bool = False) -> Enrolment:
        system = self.system(enrollee.gallery)
        return Enrolment(system, partial(register, self.store, system, enrollee), streaming=streaming)

    def label(self, token: bytes, truth: str | None) -> tuple[int, int]:
        return feedback.label(self.store, self.system, token, truth)

    def create_gallery(self, name: str, policy: Policy) -> Gallery:
        if policy.bundle:
            policy = replace(policy, bundle=install_bundle(self.toolkit, policy.bundle))
        return self.store.galleries.create(name, self._checked(policy))

    def update_gallery(self, name: str, change: Callable[[Policy], Policy]) -> Gallery:
        return self.store.galleries.update(
            name, lambda old: replace(old, policy=self._checked(change(old.policy)))
        )

    def records(self, gallery_name: str, subject: str, record_format: str) -> list[tuple[Slot, bytes]]:
        kinds = self.toolkit.plugins.extractors
        traits = {trait for trait, kind in kinds.items() if record_format in kind.record_formats}
        if not traits:
            known = (
                ", ".join(sorted({name for kind in kinds.values() for name in kind.record_formats})) or "none"
            )
            raise InvalidRequest(
                "UNKNOWN_FORMAT", f"There is no record format {record_format!r}. This server has: {known}."
            )
        records = []
        for entry in self.store.subjects.get(self.store.galleries.get(gallery_name), subject).entries:
            if (
                entry.trait in traits
                and (extractor := self.toolkit.extractor(entry.trait)).space == entry.space
            ):
                with guarded(entry.trait):
                    records.append(
                        (
                            Slot(entry.trait, entry.position),
                            extractor.write_record(entry.template, record_format),
                        )
                    )
        return records

    def _checked(self, policy: Policy) -> Policy:
        self.toolkit.fuser(policy.fuser)
        for trait in set(policy.required_traits) - self.toolkit.plugins.extractors.keys():
            self.toolkit.extractor(trait)  # raises the error that lists the traits
        return policy
