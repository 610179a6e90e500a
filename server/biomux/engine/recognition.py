"""One call or stream of Identify, Verify or Compare. A unary call is a stream that never looks early."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from biomux.engine.observer import NOTHING_SENT, Observer, Sighting, reports
from biomux.engine.pace import Pace
from biomux.engine.questions import Question
from biomux.engine.requests import Capture, Streaming
from biomux.engine.results import CaptureReport, Decision, Interim, Liveness, Outcome
from biomux.engine.scene import ABSENCE_SECONDS, Scene
from biomux.engine.system import Sample, System, trait_missing
from biomux.engine.visits import Visit
from biomux.errors import InvalidRequest, Unusable
from biomux.evidence.thresholds import look_cost
from biomux.sdk import EYE_ASPECT_RATIO, Audio, Image, Slot

_BLINKING_TRAIT = "face"


class Recognition:
    """`feed` captures, `look` between them if it is a stream, and `finish` unless it is `done`."""

    def __init__(
        self,
        current_system: Callable[[], System],
        question: Question,
        streaming: Streaming | None = None,
        make_token: Callable[[System, Sequence[Sample]], bytes] | None = None,
    ) -> None:
        self.done = False
        self._current_system = current_system
        self._system = current_system()
        self._question = question
        self._streaming = streaming
        self._needs_blink = bool(streaming and streaming.require_blink)
        # A blink is over between two paced frames.
        paced = streaming and streaming.continuous and not (streaming.every_frame or self._needs_blink)
        self._pace = Pace() if paced else None
        self._make_token = make_token
        each_face = question.query.each_face
        self._per_visit = each_face or bool(streaming and streaming.continuous)
        self._scene = Scene(self._system, tracking=bool(streaming), each_face=each_face)
        self._observer = Observer(
            self._system, self._scene.choose, liveness=not self._system.gallery.policy.skip_liveness
        )
        self._reports: list[CaptureReport] = []
        self._departed: list[Visit] = []
        self._looks = 0
        self._answered = False
        self._last_fed = 0.0
        self._clock_starts: dict[bool, float] = {}
        """Of the sender's clock and of ours, as a stream may use both."""

    def feed(self, capture: Capture) -> None:
        if self._streaming:
            self._advance_clock(self._time_of(capture))
        self._last_fed = self._scene.now
        if self._is_due(capture):
            self._take(self._observer.observe(capture))

    def wait(self, seconds: float) -> None:
        """Time passes though nothing comes, so that a silent sensor's window still ends."""
        self._advance_clock(self._scene.now + seconds)

    def look(self) -> list[Interim | Decision]:
        """Progress, and the decisions that can be made already."""
        self._flush(final=False)
        decisions, progress = self._see_off_departed(), Decision(Outcome.UNUSABLE)
        for visit in [] if self._streaming and self._streaming.decide_at_end else self._undecided():
            overdue = (
                visit.began is not None
                and self._streaming
                and self._scene.now - visit.began >= self._streaming.window_seconds
            )
            if overdue or visit.surely_spoofed:
                decisions.append(self._conclude(visit))
            elif visit.has_news and visit.surely_live and (visit.blinked or not self._needs_blink):
                decision = self._decide(visit, final=False)
                progress = decision if visit is self._scene.current else progress
                if decision.outcome is Outcome.MATCH:
                    visit.decided = True
                    decisions.append(decision)
        self._answered |= bool(decisions)
        self.done = self._answered and not self._per_visit
        fresh, self._reports = self._reports, []
        traits = progress.candidates[0].traits if progress.candidates else ()
        return (
            [Interim(fresh, progress.score, progress.threshold, traits), *decisions]
            if fresh
            else [*decisions]
        )

    def finish(self) -> list[Decision]:
        """The decisions still owed, the dominant person's first."""
        self._flush(final=True)
        decisions = self._see_off_departed() + [self._conclude(visit) for visit in self._undecided()]
        if decisions or self._answered or (self._streaming and self._streaming.continuous):
            return decisions
        return [self._conclude(self._scene.current or Visit(self._scene.now))]

    def _time_of(self, capture: Capture) -> float:
        now = time.monotonic() if capture.offset_seconds is None else capture.offset_seconds
        return now - self._clock_starts.setdefault(capture.offset_seconds is None, now - self._scene.now)

    def _advance_clock(self, now: float) -> None:
        self._scene.now, followed = max(self._scene.now, now), self._scene.current
        self._departed += self._scene.remove_departed(keep_current=not self._per_visit)
        left = followed and not self._scene.current and (followed.pools or followed.box)
        if left or (self._per_visit and self._scene.now - self._last_fed > ABSENCE_SECONDS):
            self._observer.forget_audio()  # or it would be heard again as part of the next person's

    def _is_due(self, capture: Capture) -> bool:
        slot = capture.slot
        if (
            not self._pace
            or isinstance(capture.content, Audio)
            or self._system.extractor(slot).medium is not Image
        ):
            return True
        return self._pace.takes(slot, self._scene.now, self._undecided())

    def _take(self, sightings: Sequence[Sighting]) -> None:
        if self._needs_blink:
            _require_eye_ratios(sightings)
        self._reports += reports(sightings)
        if self._scene.add(sightings) and self._streaming:
            self._observer.forget_audio()

    def _flush(self, *, final: bool) -> None:
        for sighting in self._observer.flush(final=final):
            self._take([sighting])

    def _undecided(self) -> list[Visit]:
        visits = sorted(self._scene.visits, key=lambda visit: visit is not self._scene.current)
        return [
            visit
            for visit in (visits if self._per_visit else visits[:1])
            if not visit.decided and self._counts(visit)
        ]

    def _counts(self, visit: Visit) -> bool:
        """An empty doorway is no visit."""
        return bool(visit.pools or visit.box or not (self._per_visit and self._streaming))

    def _see_off_departed(self) -> list[Decision]:
        departed, self._departed = self._departed, []
        return [
            self._conclude(visit)
            for visit in departed
            if self._per_visit and not visit.decided and self._counts(visit)
        ]

    def _conclude(self, visit: Visit) -> Decision:
        visit.decided = True
        return self._decide(visit, final=True)

    def _decide(self, visit: Visit, *, final: bool) -> Decision:
        visit.has_news = False
        whole_call = not self._streaming and not self._per_visit
        captures = self._reports if whole_call else list(visit.reports.values())
        try:
            decision = self._answer(visit, final=final)
        except Unusable as lack:
            # The refused capture's own reason says more than that its trait is missing.
            refusals = [report.hints[0] for report in captures if not report.usable]
            code, reason = (
                (refusals[0].reason_code, refusals[0].reason) if refusals else (lack.reason, lack.message)
            )
            decision = Decision(Outcome.UNUSABLE, code, reason)
        liveness = Liveness.SPOOF if decision.outcome is Outcome.SPOOF else visit.liveness
        if self._needs_blink and visit.blinked and liveness is Liveness.NOT_CHECKED:
            liveness = Liveness.LIVE
        return replace(decision, liveness=liveness, captures=captures, box=visit.box)

    def _answer(self, visit: Visit, *, final: bool) -> Decision:
        if visit.liveness is Liveness.SPOOF:
            return Decision(Outcome.SPOOF, "NOT_LIVE", "This looks like a picture or a screen, not a person.")
        if not visit.pools:
            raise Unusable(*NOTHING_SENT)
        system = self._current_system() if self._streaming else self._system
        self._follow_liveness_rule(system)
        required = {*system.gallery.policy.required_traits, *[_BLINKING_TRAIT] * self._needs_blink}
        if missing := required - {pool.slot.trait for pool in visit.pools}:
            raise trait_missing([Slot(trait) for trait in sorted(missing)])
        if self._needs_blink and not visit.blinked:
            return Decision(Outcome.SPOOF, "NO_BLINK", "No blink was seen. Look at the camera and blink.")
        samples = system.samples([(pool.slot, pool.templates) for pool in visit.pools])
        # Unless each visit is a search of its own, a change of person does not renew the stream's rate.
        cost = look_cost(visit.looks if self._per_visit else self._looks, final=final)
        visit.looks, self._looks = visit.looks + 1, self._looks + 1
        decision = self._question.answer(system, samples, cost)
        if self._make_token and (final or decision.outcome is Outcome.MATCH):
            return replace(decision, feedback_token=self._make_token(system, samples))
        return decision

    def _follow_liveness_rule(self, system: System) -> None:
        """A door's stream stays open for weeks. What was pooled before the check came on counts no more."""
        checked_before, self._observer.liveness = (
            self._observer.liveness,
            not system.gallery.policy.skip_liveness,
        )
        if self._observer.liveness and not checked_before:
            for visit in self._scene.visits + self._departed:
                visit.pools = []
            raise Unusable(*NOTHING_SENT)


def _require_eye_ratios(sightings: Sequence[Sighting]) -> None:
    faces = [each.template for each in sightings if each.template and each.slot.trait == _BLINKING_TRAIT]
    if any(EYE_ASPECT_RATIO not in face.measures for face in faces):
        raise InvalidRequest(
            "BLINK_NOT_MEASURED",
            "This gallery's face extractor does not measure the eye aspect ratio, so it can't see a blink. "
            "Leave require_blink off, or use a gallery on a bundle with the active-shape step, such as oembas.",
        )
