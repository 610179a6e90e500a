"""The use cases that manage enrolled subjects."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from biomux.engine.enrollment.duplicates import duplicates_of, merge
from biomux.engine.enrollment.lookalikes import candidate_of
from biomux.engine.plugins.components import Components
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import Query
from biomux.engine.results import Candidate
from biomux.errors import BiomuxError, Conflict, InvalidRequest, NotConfigured, NotFound, require
from biomux.sdk import Slot
from biomux.search.indexes import Indexes
from biomux.security.lockout import Failures, Lockout, is_locked, wait_seconds
from biomux.storage.details import DetailsChange, check_filter
from biomux.storage.store import Store
from biomux.storage.values import DAY_SECONDS, Entry, Gallery, Subject


@dataclass(frozen=True)
class SubjectStatus:
    subject: Subject
    outdated_spaces: Collection[str]
    """Those of its templates' spaces that the server no longer extracts into."""
    expire_time: float | None
    failed_verifications: int
    locked: bool
    wait_seconds: float

    @property
    def name(self) -> str:
        return self.subject.name


class PairInReview(NamedTuple):
    name: str
    """Its place in the queue."""
    subject: str
    candidate: Candidate
    create_time: float


class SubjectManager:
    def __init__(
        self,
        components: Components,
        store: Store,
        indexes: Indexes,
        lockout: Lockout,
        pipeline_of: Callable[[str], Pipeline],
    ) -> None:
        self._components = components
        self._store = store
        self._indexes = indexes
        self._lockout = lockout
        self._pipeline_of = pipeline_of
        self._enrolled_as = store.subjects.enrolled_as

    def get(self, gallery_name: str, name: str) -> SubjectStatus:
        gallery = self._store.galleries.get(gallery_name)
        return self._statuses(gallery, [self._stored(gallery, name)])[0]

    def page(
        self,
        gallery_name: str,
        after: str,
        size: int,
        containing: str = "",
        where: Mapping[str, str] | None = None,
    ) -> list[SubjectStatus]:
        check_filter(where or {})
        gallery = self._store.galleries.get(gallery_name)
        among = set(self._indexes.having(gallery, where).tolist()) if where else None
        return self._statuses(gallery, self._store.subjects.page(gallery, after, size, containing, among))

    def update(self, gallery_name: str, name: str, change: DetailsChange) -> SubjectStatus:
        held = self.get(gallery_name, name)
        if change.expire_time and abs(change.expire_time - (held.expire_time or 0)) < 1e-3:
            # It was read and sent back, which must not make the gallery's expiry the subject's own.
            change = replace(change, expire_time=None, drop_expiry=False)
        self._store.subjects.update(gallery_name, held.name, change)
        return self.get(gallery_name, name)

    def attributes(self, gallery_name: str, numbers: Collection[int]) -> dict[int, Mapping[str, str]]:
        """Of those who are still enrolled."""
        with suppress(NotFound, NotConfigured):
            found = self._store.subjects.numbered(self._store.galleries.get(gallery_name), list(numbers))
            return {each.number: each.details.attributes for each in found}
        return {}

    def duplicate_finder(self, gallery_name: str, rate: float) -> Callable[[Subject], list[Candidate] | None]:
        """A search for one subject's duplicates. It gives None if the subject has nothing to search with."""
        return partial(
            duplicates_of, self._store, self._indexes, self._pipeline_of(gallery_name), Query(rate).rate
        )

    def reviews(self, gallery_name: str, after: str, size: int, *, different: bool) -> list[PairInReview]:
        require(
            not after or (after.isascii() and after.isdecimal() and len(after) < 19),
            "page_token is not from an earlier page",
        )
        found = self._store.reviews.page(
            self._store.galleries.get(gallery_name), int(after or 0), size, different=different
        )
        return [
            PairInReview(str(each.number), each.subject, candidate_of(each.other, each.evidence), each.time)
            for each in found
        ]

    def mark_different(self, gallery_name: str, name: str, other: str) -> None:
        name, other = (self._enrolled_as(gallery_name, each) for each in (name, other))
        require(name != other, "a subject can't be told apart from itself")
        self._store.reviews.mark_different(gallery_name, name, other)

    def delete_template(
        self, gallery_name: str, name: str, template_id: str, request_id: str
    ) -> SubjectStatus:
        def keep(entries: tuple[Entry, ...]) -> list[Entry]:
            if len(kept := [entry for entry in entries if entry.id != template_id]) == len(entries):
                raise NotFound("TEMPLATE_NOT_FOUND", f"The subject {name!r} has no template {template_id!r}.")
            if not kept:
                raise Conflict(
                    "LAST_TEMPLATE", f"This is all that {name!r} has enrolled. Delete the subject instead."
                )
            return kept

        self._store.subjects.remove_templates(
            gallery_name, self._enrolled_as(gallery_name, name), keep, request_id
        )
        self._indexes.follow(gallery_name)
        return self.get(gallery_name, name)

    def merge(
        self, gallery_name: str, name: str, duplicate: str, request_id: str, *, force: bool
    ) -> SubjectStatus:
        name, duplicate = (self._enrolled_as(gallery_name, each) for each in (name, duplicate))
        merge(self._store, self._pipeline_of(gallery_name), name, duplicate, request_id, force=force)
        self._indexes.follow(gallery_name)
        return self.get(gallery_name, name)

    def unlock(self, gallery_name: str, name: str) -> None:
        self._lockout.unlock(self._stored(self._store.galleries.get(gallery_name), name).number)

    def delete(self, gallery_name: str, name: str, request_id: str = "") -> None:
        self._store.subjects.delete(gallery_name, self._enrolled_as(gallery_name, name), request_id)
        self._indexes.follow(gallery_name)

    def records(self, gallery_name: str, name: str, record_format: str) -> list[tuple[Slot, bytes]]:
        """The subject's templates in a standard format."""
        kinds = self._components.plugins.extractors
        traits = {trait for trait, kind in kinds.items() if record_format in kind.record_formats}
        if not traits:
            known = ", ".join(sorted({each for kind in kinds.values() for each in kind.record_formats}))
            raise InvalidRequest(
                "UNKNOWN_FORMAT",
                f"There is no record format {record_format!r}. This server has: {known or 'none'}.",
            )
        records = []
        for trait, position, space, template, *_ in self._stored(
            self._store.galleries.get(gallery_name), name
        ).entries:
            if trait in traits and (extractor := self._components.extractor(trait)).space == space:
                with guarded(trait):
                    records.append(
                        (
                            Slot(trait, position),
                            extractor.write_placed_record(template, record_format, position),
                        )
                    )
        return records

    def _stored(self, gallery: Gallery, name: str) -> Subject:
        return self._store.subjects.get(gallery, self._enrolled_as(gallery.name, name))

    def _statuses(self, gallery: Gallery, subjects: Sequence[Subject]) -> list[SubjectStatus]:
        failures = self._lockout.failures_of([subject.number for subject in subjects])
        outdated = set()
        for trait, space in {(entry.trait, entry.space) for each in subjects for entry in each.entries}:
            with suppress(BiomuxError):  # nobody need enroll again because a trait is down
                if Pipeline(self._components, gallery).matcher(trait).space != space:
                    outdated.add(space)
        lifetime = gallery.policy.expire_days * DAY_SECONDS
        return [
            SubjectStatus(
                subject,
                outdated,
                subject.details.expire_time or (subject.enroll_time + lifetime if lifetime else None),
                failed.in_a_row,
                is_locked(gallery.policy, failed.in_a_row),
                wait_seconds(gallery.policy, failed),
            )
            for subject in subjects
            for failed in [failures.get(subject.number, Failures())]
        ]
