"""Picks the subjects who are worth an exact comparison."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from biomux.engine.matching.comparison import curve_of
from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet
from biomux.sdk import Array, unit
from biomux.search.protocol import Searchable
from biomux.storage.values import Subject
from biomux.telemetry.stages import timed

JOINT_DEPTH = 8
"""With several template sets, each lists this many times its shortlist, so that their lists overlap."""


def shortlist(
    pipeline: Pipeline, index: Searchable, template_sets: Sequence[TemplateSet], at_least: int
) -> list[Subject]:
    """The nearest by the weighted keys of all template sets joined.

    The dot product of joined keys is the weighted sum of each key's own, so each index is searched
    alone, and a subject may lack any trait. Keys differ in how strangers spread, so their ranks are added.
    Each set's very nearest are added, so that one good finger finds a mate whom the others miss.
    """
    count = max(at_least, *(template_set.matcher.shortlist for template_set in template_sets))
    listed, leads = [], []
    with timed("search"):
        for template_set in template_sets:
            keys = index.spaces().get(template_set.matcher.space)
            if not keys or not keys.size:
                continue
            key = unit(
                np.sum(
                    [(template.quality + 0.05) * template.key for template in template_set.templates], axis=0
                )
            )
            subjects, _ = keys.nearest(
                key, template_set.position, count * (JOINT_DEPTH if template_sets[1:] else 1)
            )
            if len(subjects):
                with guarded(pipeline.fuser.name):
                    weight = pipeline.fuser.search_weight(
                        curve_of(pipeline, template_set), template_set.templates[0].quality
                    )
                listed.append(subjects)
                leads.append(weight * _leads(len(subjects), pipeline.gallery.subject_count))
        if not listed:
            return []
        numbers, places = np.unique(np.concatenate(listed), return_inverse=True)
        jointly = numbers[np.argsort(-np.bincount(places, np.concatenate(leads)))[:count]]
        alone = (subjects[: max(count // (2 * len(listed)), 2)] for subjects in listed)
        return index.subjects(
            pipeline.gallery, list(dict.fromkeys(np.concatenate([jointly, *alone]).tolist()))
        )


def _leads(listed: int, subjects: int) -> Array:
    """By rank, how many standard deviations a listed subject stands above the average of those not listed."""
    shares = np.arange(1, listed + 1) / (max(subjects, listed) + 1)
    deviations = -ndtri(shares)
    unlisted = -np.exp(-(deviations[-1] ** 2) / 2) / np.sqrt(2 * np.pi) / (1 - shares[-1])
    leads: Array = deviations - unlisted
    return leads
