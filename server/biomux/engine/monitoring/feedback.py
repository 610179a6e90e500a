"""Turns a label on a past decision into trials.

The caller holds the probe's templates, encrypted, in a token. So a decision writes nothing, and any
replica can take its label.
"""

import hashlib
import time
from collections.abc import Callable, Sequence

import numpy as np

from biomux.engine.matching.comparison import FUSED, compare_with
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.errors import InvalidRequest
from biomux.storage.encryption import Unopenable
from biomux.storage.sql.trials import KEPT_SECONDS, Trial
from biomux.storage.store import Store
from biomux.storage.values import from_stored, to_stored
from biomux_client.v1.stored_pb2 import StoredProbe

IMPOSTORS_PER_SEARCH = 100
_CONTEXT = "feedback token"


def make_token(
    store: Store, claimed: str | None, pipeline: Pipeline, template_sets: Sequence[TemplateSet]
) -> bytes:
    probe = StoredProbe(
        gallery=pipeline.gallery.name,
        gallery_uid=pipeline.gallery.uid,
        claimed=claimed or "",
        time=time.time(),
        samples=[
            to_stored(template_set.entries())
            for template_set in template_sets
            if pipeline.is_current(template_set)
        ],
    )
    return store.vault.seal(probe.SerializeToString(), _CONTEXT)


def open_token(store: Store, token: bytes) -> StoredProbe:
    try:
        probe = StoredProbe.FromString(store.vault.open(token, _CONTEXT))
    except Unopenable:
        raise InvalidRequest("BAD_TOKEN", "This server did not issue the feedback token.") from None
    if time.time() - probe.time > KEPT_SECONDS:
        raise InvalidRequest("TOKEN_EXPIRED", "The feedback token is more than 30 days old.")
    return probe


def label(
    store: Store, pipeline_of: Callable[[str], Pipeline], token: bytes, truth: str | None
) -> tuple[int, int]:
    """The numbers of genuine and impostor trials. `truth` is None for a stranger."""
    probe = open_token(store, token)
    pipeline = pipeline_of(probe.gallery)
    gallery, decision = pipeline.gallery, hashlib.sha256(token).hexdigest()
    runs = [from_stored(stored, store.positions) for stored in probe.samples]
    template_sets = [
        TemplateSet(pipeline.matcher(run[0].trait), run[0].position, [e.template for e in run])
        for run in runs
    ]
    if gallery.uid != probe.gallery_uid or any(
        s.matcher.space != r[0].space for s, r in zip(template_sets, runs, strict=True)
    ):
        raise InvalidRequest("TOKEN_EXPIRED", "The gallery or its models were replaced after this decision.")
    person = store.subjects.get(gallery, store.subjects.enrolled_as(gallery.name, truth)) if truth else None
    if probe.claimed:
        subjects = [store.subjects.get(gallery, probe.claimed)]
    else:  # drawn at random: the search's own candidates are the luckiest impostors, not typical ones
        drawn = store.subjects.random(gallery, IMPOSTORS_PER_SEARCH, int(decision[:8], 16))
        subjects = list(
            {subject.number: subject for subject in ([*drawn, person] if person else drawn)}.values()
        )
    comparison = compare_with(pipeline, template_sets, subjects)
    trials = [
        Trial(subject.number, person.number if person else None, trait, float(score), probe.time)
        for trait, scores in [
            (FUSED, comparison.fused),
            *((trait.trait, trait.scores) for trait in comparison.traits),
        ]
        for subject, score in zip(subjects, scores, strict=True)
        if not np.isnan(score)
    ]
    store.trials.replace(gallery, decision, trials)
    genuine = [trial.subject == trial.person for trial in trials if trial.trait == FUSED]
    return sum(genuine), len(genuine) - sum(genuine)
