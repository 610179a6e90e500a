"""Sorts sightings into visits, so that two people are never pooled."""

import math
from collections.abc import Sequence

import numpy as np

from biomux.engine.observer import Sighting
from biomux.engine.system import System
from biomux.engine.visits import Pool, Visit
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Box, Image

SAME_FACE_SCORE = 3.0
"""Frames of one visit score far above this, so they can be held to more than other captures."""
SAME_PLACE_OVERLAP = 0.3
DOMINANCE = 1.25
"""How much more prominent a face must be than the next to be the obvious one."""
ABSENCE_SECONDS = 2.0
CONFIRM_EVERY_SECONDS = 0.5
MAX_VISITS = 64
WALKING_WIDTHS_A_SECOND = 6.0
"""A metre a second, in widths of a face."""


class Scene:
    """`tracking` follows people as they come and go. Without it, all captures are one person's claim."""

    def __init__(self, system: System, *, tracking: bool, each_face: bool) -> None:
        self.now = 0.0
        self.visits: list[Visit] = []
        self.current: Visit | None = None
        """The one whom captures without a box, such as voice, belong to."""
        self._system = system
        self._tracking = tracking or each_face
        self._each_face = each_face

    def choose(self, people: Sequence[Image]) -> list[Image]:
        """Those worth extracting: all on request, otherwise one, and never one who was just confirmed."""
        regions = [person.region for person in people if person.region]
        if len(regions) < len(people):
            return list(people[:1])
        chosen = list(range(min(len(people), MAX_VISITS) if self._each_face else 1))
        if self._tracking and not self._each_face and self.current:
            # Stay with the face that is being followed until another is clearly dominant.
            rivals = [
                at
                for at, region in enumerate(regions)
                if region.prominence * DOMINANCE >= regions[0].prominence
            ]
            chosen = [at for at in rivals if self._at(regions[at].box) is self.current][:1] or chosen
        return [people[at] for at in chosen if not self._settled(regions[at].box)]

    def add(self, sightings: Sequence[Sighting]) -> bool:
        """Takes the sightings of one capture. True if another face is now the current one."""
        before, in_frame = self.current, list[Visit]()
        for sighting in sightings:
            if not sighting.box and self._crowded():
                continue
            visit, pool = self._place(sighting, in_frame)
            self._record(sighting, visit, pool)
            if sighting.box:
                in_frame.append(visit)
        if in_frame:
            self.current = in_frame[0]
        if self._crowded():  # nothing tells which of them spoke, or whose finger it is
            for visit in self.visits:
                visit.pools = [pool for pool in visit.pools if visit.reports[pool.slot].box]
        return bool(in_frame and before and before is not self.current)

    def remove_departed(self, *, keep_current: bool) -> list[Visit]:
        """`keep_current` holds on to the last person, for a stream that owes one answer."""
        staying = [
            v
            for v in self.visits[-MAX_VISITS:]
            if self.now - v.last_seen <= ABSENCE_SECONDS or (keep_current and v is self.current)
        ]
        departed = [visit for visit in self.visits if visit not in staying]
        self.visits = staying
        if self.current in departed:
            self.current = None
        return departed

    def _crowded(self) -> bool:
        return self._each_face and sum(bool(visit.box) for visit in self.visits) > 1

    def _at(self, box: Box, among: Sequence[Visit] | None = None) -> Visit | None:
        overlaps = {
            visit: visit.box.overlap(box) for visit in (self.visits if among is None else among) if visit.box
        }
        nearest = max(overlaps, key=overlaps.__getitem__, default=None)
        return nearest if nearest and overlaps[nearest] >= SAME_PLACE_OVERLAP else None

    def _could_have_walked(self, box: Box) -> bool:
        """Between two paced frames, the boxes of one who hurries in or out don't overlap."""
        if self._each_face or not self.current or not (last := self.current.box):
            return False
        seconds, distance = self.now - self.current.last_seen, math.dist(last[:2], box[:2])
        return seconds < CONFIRM_EVERY_SECONDS and distance < WALKING_WIDTHS_A_SECOND * seconds * max(
            last.width, box.width
        )

    def _settled(self, box: Box) -> bool:
        """A decided visit is followed by its box alone between confirmations, which spares the embedder."""
        visit = self._at(
            box, [visit for visit in self.visits if self.now - visit.last_confirmed < CONFIRM_EVERY_SECONDS]
        )
        if not visit or not visit.decided:
            return False
        visit.box, visit.last_seen = box, self.now
        return True

    def _place(self, sighting: Sighting, in_frame: Sequence[Visit]) -> tuple[Visit, Pool | None]:
        current, box = self.current, sighting.box
        tracked = bool(box) and self._tracking
        others = (
            [visit for visit in self.visits if visit not in in_frame]
            if tracked
            else [current]
            if current
            else []
        )
        if known := self._recognised(sighting, others):
            return known
        if not self._tracking:
            return current or self._arrive(), None
        if box:
            # By its box alone, a face joins only a visit that has no face to be confused with.
            open_to_it = [
                visit for visit in others if not (sighting.template and visit.pools_at(sighting.slot))
            ]
            unseen = (
                current
                if current and current in open_to_it and not (current.box or current.decided)
                else None
            )
            walked = current if current in open_to_it and self._could_have_walked(box) else None
            return self._at(box, open_to_it) or unseen or walked or self._arrive(follow=False), None
        if current and sighting.template:
            # With no face to follow, a capture that a decided visit doesn't know may be the next person's.
            if not current.box and (current.decided or current.pools_at(sighting.slot)):
                return self._arrive(), None
            current.pools = [pool for pool in current.pools if pool.slot != sighting.slot]
        return current or self._arrive(), None

    def _recognised(self, sighting: Sighting, visits: Sequence[Visit]) -> tuple[Visit, Pool] | None:
        pools = [(visit, pool) for visit in visits for pool in visit.pools_at(sighting.slot)]
        if not pools or not sighting.template:
            return None
        extractor = self._system.extractor(sighting.slot)
        if not extractor.curves:  # a recipe's trait can't be compared alone, so only its place tells
            here = self._at(sighting.box, visits) if sighting.box and self._tracking else pools[0][0]
            return next(((visit, pool) for visit, pool in pools if visit is here), None)
        scores = [
            self._system.scores(extractor, sighting.template, pool.templates).mean() for _, pool in pools
        ]
        return (
            pools[int(np.argmax(scores))]
            if max(scores) >= (SAME_FACE_SCORE if sighting.box else AGREEMENT_SCORE)
            else None
        )

    def _arrive(self, *, follow: bool = True) -> Visit:
        self.visits.append(Visit(self.now))
        if follow:
            self.current = self.visits[-1]
        return self.visits[-1]

    def _record(self, sighting: Sighting, visit: Visit, pool: Pool | None) -> None:
        if sighting.template or sighting.box or not visit.pools_at(sighting.slot):
            visit.reports[sighting.slot] = sighting.report
        if sighting.box or (sighting.template and not visit.box):
            visit.box, visit.last_seen = sighting.box, self.now
        if not sighting.template:
            return
        if sighting.box:
            visit.last_confirmed = self.now
        if visit.began is None:
            visit.began = self.now
        if pool is None:
            pool = Pool(sighting.slot)
            visit.pools.append(pool)
        elif visit.decided:
            return  # its pools stay as they were, or a slow blend could carry them over to the next person
        visit.has_news |= pool.add(sighting.template, sighting)
