"""Nominates the subjects who are worth an exact comparison."""

from collections.abc import Sequence

import numpy as np

from biomux.engine.plugins import guarded
from biomux.engine.system import Sample, System
from biomux.engine.weighing import sample_curve
from biomux.gallery.replica import Replica
from biomux.gallery.sharded import ShardedReplica
from biomux.gallery.values import Subject
from biomux.sdk import unit
from biomux.telemetry.metrics import timed

JOINT_DEPTH = 8
"""With several samples, each lists this many times its shortlist, so that their lists overlap."""


def nominate(
    system: System, replica: Replica | ShardedReplica, samples: Sequence[Sample], at_least: int
) -> list[Subject]:
    """The nearest by the weighted keys of all samples joined.

    The dot product of joined keys is the weighted sum of each key's own, so each index is searched
    alone, and a subject may lack any trait. One who is not on a sample's list counts as the last on it.
    """
    count = max(at_least, *(sample.matcher.shortlist for sample in samples))
    listed, leads = [], []
    with timed("search"):
        for sample in samples:
            index = replica.indexes.get(sample.matcher.space)
            if not index or not index.size:
                continue
            key = unit(
                np.sum([(template.quality + 0.05) * template.key for template in sample.templates], axis=0)
            )
            subjects, cosines = index.nearest(
                key, sample.position, count * (JOINT_DEPTH if samples[1:] else 1)
            )
            if len(subjects):
                lead = cosines - cosines[-1] + 1e-6
                with guarded(system.fuser.name):
                    weight = system.fuser.search_weight(
                        sample_curve(system, sample), sample.templates[0].quality
                    )
                listed.append(subjects)
                leads.append(weight * lead / np.median(lead))  # keys differ in how widely strangers spread
        if not listed:
            return []
        numbers, places = np.unique(np.concatenate(listed), return_inverse=True)
        nearest = numbers[np.argsort(-np.bincount(places, np.concatenate(leads)))[:count]]
        return replica.subjects(system.gallery, nearest.tolist())
