"""Sorts observations into tracks, so that two people are never pooled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from biomux.engine.capture.detection import CUT_OFF, Detections
from biomux.engine.capture.observation import Observation
from biomux.engine.capture.speakers import MAX_SPEAKERS, amount_heard, speaker_of
from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.tracking.track import Moment, TemplatePool, Track
from biomux.evidence.thresholds import AGREEMENT_SCORE
from biomux.sdk import Audio, Box, Extractor, Template

SAME_FACE_SCORE = 3.0
"""Frames of one track score far above this, so they can be held to more than other captures."""
SAME_PLACE_OVERLAP = 0.3
UNMOVED_OVERLAP = 0.8
DOMINANCE = 1.25
"""How much more prominent a face must be than the next to be the obvious one."""
ABSENCE_SECONDS = 2.0
CONFIRM_EVERY_SECONDS = 0.5
LULL_SECONDS = 0.8
BRIEF_GAP_SECONDS = 5.0
"""In the pictures, as while a sender waits for a key frame."""
MAX_TRACKS = 64
WALKING_WIDTHS_PER_SECOND = 6.0
"""A metre a second, in widths of a face."""


class Tracker:
    """`tracking` follows people as they come and go. Without it, all captures are one person's claim.

    `one_answer` keeps the speakers of a call in one track, with a pool each, so that all are tried.
    """

    def __init__(self, pipeline: Pipeline, *, tracking: bool, each_face: bool, one_answer: bool) -> None:
        self.now = 0.0
        self.moment = Moment()
        """Of the capture in hand."""
        self.tracks: list[Track] = []
        self.current: Track | None = None
        """The one whom captures without a box, such as voice, belong to."""
        self._pipeline = pipeline
        self._tracking = tracking or each_face
        self._each_face = each_face
        self._one_answer = one_answer
        self.last_picture = math.inf
        self.stirred = -math.inf
        """When pictures began again after a lull. A sender that keeps to the pace has then seen something move."""
        self._unseen_leaving: list[Track] = []
        """Those who were in view when the pictures stopped."""

    def select(self, detections: Detections) -> Detections:
        """The people worth extracting: all on request, otherwise one, and never one who was just confirmed."""
        people = detections.people
        regions = [person.region for person in people if person.region]
        boxes = [box for person in people if (box := person.box_as_sent)]
        if not regions or len(regions) < len(people):
            return detections.most_prominent()
        chosen = list(range(min(len(people), MAX_TRACKS) if self._each_face else 1))
        if self._tracking and not self._each_face and self.current:
            # Stay with the face that is being followed until another is clearly dominant.
            rivals = [
                at
                for at, region in enumerate(regions)
                if region.prominence * DOMINANCE >= regions[0].prominence
            ]
            chosen = [at for at in rivals if self._at(boxes[at]) is self.current][:1] or chosen
        return detections.only([people[at] for at in chosen if not self._settled(boxes[at])])

    def resume(self, detections: Detections) -> None:
        """Takes each picture of a live stream. Someone who was not seen to leave may not have left.

        A camera that froze, or that sends its last frames after a stall, shows them just where they were.
        """
        boxes = [box for person in detections.people if (box := person.box_as_sent)]
        for track in self._unseen_leaving:
            overlaps = [track.box.overlap(box) for box in boxes if track.box]
            brief = self.now - track.last_seen <= BRIEF_GAP_SECONDS
            if track.decided and overlaps and (brief or max(overlaps) >= UNMOVED_OVERLAP):
                self.tracks.append(track)  # for this picture alone, unless it turns out to show them
        if self.now - self.last_picture > LULL_SECONDS:
            self.stirred = self.now
        self._unseen_leaving, self.last_picture = [], self.now

    def add(self, observations: Sequence[Observation]) -> bool:
        """Takes the observations of one capture. True if another face is now the current one."""
        before, in_frame = self.current, list[Track]()
        for observation in observations:
            if not observation.box and self._crowded():
                continue
            track, pool = self._place(observation, in_frame)
            self._record(observation, track, pool)
            if observation.box:
                in_frame.append(track)
        if in_frame:
            self.current = in_frame[0]
        if self._crowded():  # nothing tells which of them spoke, or whose finger it is
            for track in self.tracks:
                track.pools = [pool for pool in track.pools if track.reports[pool.slot].box]
        return bool(in_frame and before and before is not self.current)

    def remove_departed(self, *, keep_current: bool) -> list[Track]:
        """`keep_current` holds on to the last person, for a stream that owes one answer."""
        staying = [
            each
            for each in self.tracks[-MAX_TRACKS:]
            if self.now - each.last_seen <= ABSENCE_SECONDS or (keep_current and each is self.current)
        ]
        departed = [track for track in self.tracks if track not in staying]
        self.tracks = staying
        self._unseen_leaving += [
            track for track in departed if track.box and track.last_seen >= self.last_picture
        ]
        if self.current in departed:
            self.current = None
        return departed

    def has_left(self, track: Track) -> bool:
        return track not in self.tracks or not (self._each_face or track is self.current)

    def is_second_track(self, track: Track) -> bool:
        """Of one visit: its face was matched under another track, then changed too much for that to follow."""
        return bool(track.box and track.matched) and any(
            other.matched == track.matched and other.last_seen <= track.first_seen and other is not track
            for other in self.tracks
            if other.last_seen < self.now
        )

    def _crowded(self) -> bool:
        return self._each_face and sum(bool(track.box) for track in self.tracks) > 1

    def _at(self, box: Box, among: Sequence[Track] | None = None) -> Track | None:
        overlaps = {
            track: track.box.overlap(box) for track in (self.tracks if among is None else among) if track.box
        }
        nearest = max(overlaps, key=overlaps.__getitem__, default=None)
        return nearest if nearest and overlaps[nearest] >= SAME_PLACE_OVERLAP else None

    def _could_have_walked(self, box: Box) -> bool:
        """Between two sampled frames, the boxes of one who hurries in or out don't overlap."""
        if self._each_face or not self.current or not (last := self.current.box):
            return False
        seconds, distance = self.now - self.current.last_seen, math.dist(last[:2], box[:2])
        return seconds < 2 * CONFIRM_EVERY_SECONDS and distance < WALKING_WIDTHS_PER_SECOND * seconds * max(
            last.width, box.width
        )

    def _settled(self, box: Box) -> bool:
        """A decided track is followed by its box alone between confirmations, which spares the embedder."""
        track = self._at(
            box, [track for track in self.tracks if self.now - track.last_confirmed < CONFIRM_EVERY_SECONDS]
        )
        if not track or not track.decided:
            return False
        track.box, track.last_seen = box, self.now
        return True

    def _place(
        self, observation: Observation, in_frame: Sequence[Track]
    ) -> tuple[Track, TemplatePool | None]:
        current, box = self.current, observation.box
        tracked = bool(box) and self._tracking
        others = (
            [track for track in self.tracks if track not in in_frame]
            if tracked
            else [current]
            if current
            else []
        )
        if known := self._recognised(observation, others):
            return known
        if current and self._is_another_speaker(observation, current):
            current.began = None  # who gets a window of their own
            speakers = current.pools_at(observation.slot)
            if len(speakers) >= MAX_SPEAKERS:
                current.pools.remove(min(speakers, key=lambda pool: amount_heard(pool.templates)))
            return current, None
        if not self._tracking:
            return current or self._arrive(), None
        if box:
            # By its box alone, a face joins only a track that has no face to be confused with.
            open_to_it = [
                track for track in others if not (observation.template and track.pools_at(observation.slot))
            ]
            unseen = (
                current
                if current and current in open_to_it and not (current.box or current.decided)
                else None
            )
            walked = current if current in open_to_it and self._could_have_walked(box) else None
            return self._at(box, open_to_it) or unseen or walked or self._arrive(follow=False), None
        if current and observation.template:
            # With no face to follow, a capture that a decided track doesn't know may be the next person's.
            if not current.box and (current.decided or current.pools_at(observation.slot)):
                return self._arrive(), None
            current.pools = [pool for pool in current.pools if pool.slot != observation.slot]
        return current or self._arrive(), None

    def _is_another_speaker(self, observation: Observation, track: Track) -> bool:
        """On a call, where there is nothing but voices. Beside a face or a finger, a new voice is a new person."""
        return (
            self._one_answer
            and observation.template is not None
            and self._pipeline.extractor(observation.slot).medium is Audio
            and not track.box
            and track.pools == track.pools_at(observation.slot)
        )

    def _recognised(
        self, observation: Observation, tracks: Sequence[Track]
    ) -> tuple[Track, TemplatePool] | None:
        pools = [(track, pool) for track in tracks for pool in track.pools_at(observation.slot)]
        if not pools or not observation.template:
            return None
        extractor = self._pipeline.extractor(observation.slot)
        if not self._pipeline.compares_alone(extractor):
            return self._recognised_in_bundle(observation, pools)
        if extractor.medium is Audio:
            speakers = [pool.templates for _, pool in pools]
            at = speaker_of(self._pipeline, extractor, observation.template, speakers)
            return None if at is None else pools[at]
        needed = SAME_FACE_SCORE if observation.box else AGREEMENT_SCORE
        at = self._best(extractor, observation.template, [pool.templates for _, pool in pools], needed)
        return None if at is None else pools[at]

    def _recognised_in_bundle(
        self, observation: Observation, pools: Sequence[tuple[Track, TemplatePool]]
    ) -> tuple[Track, TemplatePool] | None:
        """By likeness. Only where one side has none does the place tell."""
        if not (observation.box and self._tracking):
            return pools[0]
        if observation.likeness and (follower := self._pipeline.follower(observation.slot)):
            known = [(track, pool) for track, pool in pools if pool.likenesses]
            likenesses = [list(pool.likenesses) for _, pool in known]
            if (at := self._best(follower, observation.likeness, likenesses, SAME_FACE_SCORE)) is not None:
                return known[at]
            pools = [each for each in pools if each not in known]
        here = self._at(observation.box, [track for track, _ in pools])
        return next(((track, pool) for track, pool in pools if track is here), None)

    def _best(
        self, extractor: Extractor[Any], probe: Template, people: Sequence[Sequence[Template]], needed: float
    ) -> int | None:
        scores = [self._pipeline.scores(extractor, probe, templates).mean() for templates in people]
        return int(np.argmax(scores)) if scores and max(scores) >= needed else None

    def _arrive(self, *, follow: bool = True) -> Track:
        self.tracks.append(Track(self.now, self.now, self.moment))
        if follow:
            self.current = self.tracks[-1]
        return self.tracks[-1]

    def _note_sighting(self, observation: Observation, track: Track, pool: TemplatePool | None) -> None:
        track.came_into_view |= CUT_OFF not in observation.report.hints
        if not (observation.template and pool and pool.has_seen(observation.template)):
            track.last_capture = self.moment
            if observation.template:
                track.last_evidence = self.moment

    def _record(self, observation: Observation, track: Track, pool: TemplatePool | None) -> None:
        if observation.template or observation.box or not track.pools_at(observation.slot):
            track.reports[observation.slot] = observation.report
        if observation.box or (observation.template and not track.box):
            track.box, track.last_seen = observation.box, self.now
            self._note_sighting(observation, track, pool)
        if not observation.template:
            return
        if observation.box:
            track.last_confirmed = self.now
        if track.began is None:
            track.began = self.now
        if pool is None:
            pool = TemplatePool(observation.slot, self._pipeline.extractor(observation.slot).pool_size)
            track.pools.append(pool)
        elif track.decided:
            return  # its pools stay as they were, or a slow blend could carry them over to the next person
        track.has_new_evidence |= pool.add(observation.template, observation)
