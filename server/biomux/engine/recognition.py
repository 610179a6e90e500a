"""One call or stream of Identify, Verify or Compare. A unary call takes only the final look.

A capture goes one way: detections, observations, tracks, evidence, decision.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from biomux.engine.capture.detection import Detections, Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.frame_sampler import FrameSampler
from biomux.engine.capture.freshness import STALE, Freshness
from biomux.engine.capture.observation import NOTHING_SENT, reports
from biomux.engine.liveness_policy import NO_BLINK, LivenessPolicy
from biomux.engine.matching.attempt import Attempt
from biomux.engine.matching.deciders import Decider
from biomux.engine.plugins.pipeline import Pipeline, TemplateSet, trait_missing
from biomux.engine.requests import RECORD, Capture, Streaming
from biomux.engine.results import CaptureReport, Decision, Interim, Outcome
from biomux.engine.stopping_rule import Look, StoppingRule
from biomux.engine.tracking.pace import pace_for
from biomux.engine.tracking.track import Moment, Track
from biomux.engine.tracking.tracker import ABSENCE_SECONDS, Tracker
from biomux.errors import Unavailable, Unusable
from biomux.sdk import Audio, Image, Slot


class Recognition:
    """`feed` captures, `look` between them if it is a stream, and `finish` unless it is `done`."""

    def __init__(
        self,
        current_pipeline: Callable[[], Pipeline],
        decider: Decider,
        streaming: Streaming | None = None,
        make_token: Callable[[Pipeline, Sequence[TemplateSet]], bytes] | None = None,
        detector: Detector | None = None,
    ) -> None:
        self.done = False
        self._current_pipeline = current_pipeline
        self._pipeline = current_pipeline()
        self._decider = decider
        self._streaming = streaming
        self._make_token = make_token
        each_face = decider.query.each_face
        self._per_track = each_face or bool(streaming and streaming.continuous)
        self._continuous = bool(streaming and streaming.continuous)
        live = streaming and not streaming.every_frame
        self._freshness = Freshness(continuous=self._continuous) if live else None
        self._sampler = FrameSampler() if live and self._continuous else None
        self._heartbeat = False
        self._detector = detector or Detector(self._pipeline)
        self._tracker = Tracker(
            self._pipeline, tracking=bool(streaming), each_face=each_face, one_answer=not self._per_track
        )
        self._liveness = LivenessPolicy(
            self._pipeline.gallery.policy, require_blink=bool(streaming and streaming.require_blink)
        )
        self._pace = pace_for(self._tracker, self._streaming)
        self._stopping = StoppingRule(streaming, self._liveness)
        self._whole_attempt = Attempt()
        self._track_attempts: WeakKeyDictionary[Track, Attempt] = WeakKeyDictionary()
        self._reports: list[CaptureReport] = []
        self._departed: list[Track] = []
        self._answered = False
        self._last_fed = 0.0
        self._clock_starts: dict[bool, float] = {}
        """Of the sender's clock and of ours, as a stream may use both."""

    def feed(self, capture: Capture) -> None:
        if self._sampler and isinstance(capture.content, bytes) and not capture.content:
            self._advance_clock(self._time_of(capture))
            self._is_frame(capture)  # an unknown trait is refused now, not when somebody comes
            self._heartbeat = True
            return
        captured = self._capture_time(capture)
        if self._streaming:
            self._advance_clock(self._time_of(capture))
        self._last_fed = self._tracker.now
        if not self._is_sampled(capture):
            return
        if captured is None:
            self._track(Detections(self._slot_of(capture), refusal=Unusable(*STALE)))
            return
        self._tracker.moment = Moment(captured, capture.offset_seconds)
        for detections in self._detector.detect(capture):
            if self._sampler and self._is_frame(capture):
                self._tracker.resume(detections)
            self._track(detections)

    def wait(self, seconds: float) -> None:
        """Time passes though nothing comes, so that a silent sensor's window still ends."""
        self._advance_clock(self._tracker.now + seconds)

    def look(self) -> list[Interim | Decision]:
        """Progress, and the decisions that can be made already."""
        self._track_drafts(final=False)
        decisions, progress = list[Decision](), Decision(Outcome.UNUSABLE)
        try:
            for track, look in self._looks_due():
                decision = self._decide(track, look)
                if look is Look.EARLY and track is self._tracker.current:
                    progress = decision
                if track.decided and self._is_news(track):
                    decisions.append(decision)
        except Unavailable:
            if not decisions:  # otherwise these go out first, and the next look meets the outage
                raise
        self._answered |= bool(decisions)
        self.done = self._answered and not self._per_track
        fresh, self._reports = self._reports, []
        traits = progress.candidates[0].traits if progress.candidates else ()
        if not (fresh or self._heartbeat):
            return [*decisions]
        # The pace changes only as the sender is told, so that no frame is skipped that was asked for.
        self._heartbeat, self._pace = False, pace_for(self._tracker, self._streaming)
        pace = self._pace if self._sampler else None
        return [Interim(fresh, progress.score, progress.threshold, traits, self._in_view(), pace), *decisions]

    def finish(self) -> list[Decision]:
        """The decisions still owed, the dominant person's first."""
        self._track_drafts(final=True)
        owed = {track: self._decide(track, Look.FINAL) for track in self._take_departed() + self._undecided()}
        decisions = [decision for track, decision in owed.items() if self._is_news(track)]
        if decisions or self._answered or self._continuous:
            return decisions
        return [self._decide(self._tracker.current or Track(), Look.FINAL)]

    def _capture_time(self, capture: Capture) -> float | None:
        """None if it is stale."""
        if not self._freshness:
            return time.monotonic()
        before, captured = self._freshness.times_set_back, self._freshness.capture_time(capture)
        if self._freshness.times_set_back != before:
            self._clock_starts.clear()
        return captured

    def _in_view(self) -> str:
        track = self._tracker.current
        return track.id if track and (track.pools or track.box) else ""

    def _time_of(self, capture: Capture) -> float:
        now = time.monotonic() if capture.offset_seconds is None else capture.offset_seconds
        return now - self._clock_starts.setdefault(capture.offset_seconds is None, now - self._tracker.now)

    def _advance_clock(self, now: float) -> None:
        tracker = self._tracker
        tracker.now, followed = max(tracker.now, now), tracker.current
        self._departed += tracker.remove_departed(keep_current=not self._per_track)
        left = followed and not tracker.current and (followed.pools or followed.box)
        if left or (self._per_track and tracker.now - self._last_fed > ABSENCE_SECONDS):
            self._detector.forget_audio()  # or it would be heard again as part of the next person's

    def _slot_of(self, capture: Capture) -> Slot:
        return (
            Slot(RECORD) if capture.trait == RECORD else self._pipeline.slot(capture.trait, capture.position)
        )

    def _is_frame(self, capture: Capture) -> bool:
        if isinstance(capture.content, Audio) or capture.trait == RECORD:
            return False
        return self._pipeline.extractor(self._slot_of(capture)).medium is Image

    def _is_sampled(self, capture: Capture) -> bool:
        if not self._sampler or not self._is_frame(capture):
            return True
        return self._sampler.takes(self._slot_of(capture), self._tracker.now, self._pace.frame_pause_seconds)

    def _track(self, detections: Detections) -> None:
        wanted = self._tracker.select(detections)
        observations = observe(
            self._pipeline, wanted, check_liveness=self._liveness.checking, streaming=self._streaming
        )
        self._liveness.require_measures(observations)
        self._reports += reports(observations)
        if self._tracker.add(observations) and self._streaming:
            self._detector.forget_audio()

    def _track_drafts(self, *, final: bool) -> None:
        for detections in self._detector.drafts(final=final):
            self._track(detections)

    def _undecided(self) -> list[Track]:
        tracks = sorted(self._tracker.tracks, key=lambda track: track is not self._tracker.current)
        return [track for track in (tracks if self._per_track else tracks[:1]) if self._is_owed(track)]

    def _is_owed(self, track: Track) -> bool:
        """An empty doorway is owed no decision, nor is a face that stayed at the picture's edge."""
        return not track.decided and bool(
            track.pools or track.came_into_view or not (self._per_track and self._streaming)
        )

    def _is_news(self, track: Track) -> bool:
        return not (self._continuous and self._tracker.is_second_track(track))

    def _take_departed(self) -> list[Track]:
        """They get one try. After an outage, their match would open the door for someone else."""
        departed, self._departed = self._departed, []
        return [track for track in departed if self._per_track and self._is_owed(track)]

    def _looks_due(self) -> Iterator[tuple[Track, Look]]:
        yield from ((track, Look.FINAL) for track in self._take_departed())
        for track in self._undecided():
            if look := self._stopping.due(track, self._tracker.now):
                yield track, look

    def _decide(self, track: Track, look: Look) -> Decision:
        # Unless each track is a search of its own, a change of person does not renew the stream's rate.
        attempt = (
            self._track_attempts.setdefault(track, Attempt()) if self._per_track else self._whole_attempt
        )
        whole_call = not self._streaming and not self._per_track
        captures = self._reports if whole_call else list(track.reports.values())
        try:
            decision, cost = self._answer(track, attempt, look)
        except Unusable as lack:
            # The refused capture's own reason says more than that its trait is missing.
            refusals = (report.hints[0] for report in captures if not report.usable)
            decision, cost = Decision(Outcome.UNUSABLE, *next(refusals, (lack.reason, lack.message))), 0
        self._decider.settle(attempt, decision.outcome)
        if decision.outcome is Outcome.MATCH:
            if self._freshness and self._freshness.is_too_old_to_match(track.last_evidence.time):
                decision = Decision(
                    Outcome.UNUSABLE, *STALE
                )  # it would open the door for whoever is there now
            else:
                track.matched = decision.gallery, decision.subject
        track.has_new_evidence = False
        track.decided = look is Look.FINAL or decision.outcome is Outcome.MATCH
        if self._streaming:
            decision = replace(
                decision,
                departed=self._per_track and self._tracker.has_left(track),
                last_seen_offset_seconds=track.last_capture.offset_seconds,
            )
        decision = self._liveness.with_results(decision, track, cost)  # it reads the best candidate
        shown = decision.candidates[: self._decider.query.max_candidates]
        left_out = self._detector.take_left_out() if track.decided else []
        return replace(
            decision, candidates=shown, captures=captures, box=track.box, left_out=left_out, track=track.id
        )

    def _answer(self, track: Track, attempt: Attempt, look: Look) -> tuple[Decision, float]:
        """The decision, and what the look took off its score."""
        if objection := self._liveness.objection(track):
            return objection, 0
        if not track.pools:
            raise Unusable(*NOTHING_SENT)
        pipeline = self._current_pipeline() if self._streaming else self._pipeline
        if self._liveness.follow(pipeline.gallery.policy):
            # A door's stream stays open for weeks. What was pooled before the check came on counts no more.
            for unchecked in self._tracker.tracks + self._departed:
                unchecked.pools = []
            raise Unusable(*NOTHING_SENT)
        required = {*pipeline.gallery.policy.required_traits, *self._liveness.required_traits}
        if missing := required - {pool.slot.trait for pool in track.pools}:
            raise trait_missing([Slot(trait) for trait in sorted(missing)])
        if self._liveness.awaits_blink(track):
            return NO_BLINK, 0
        evidence = pipeline.template_sets([(pool.slot, pool.templates) for pool in track.pools])
        cost = self._stopping.spend(attempt, look)
        decision = self._decider.decide(pipeline, evidence, cost)
        if self._make_token and (look is Look.FINAL or decision.outcome is Outcome.MATCH):
            decision = replace(decision, feedback_token=self._make_token(pipeline, evidence))
        return decision, cost
