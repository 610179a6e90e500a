"""What the liveness checks, and a demand for a blink, allow a track to be decided as."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from biomux.engine.capture.observation import Observation
from biomux.engine.results import Decision, Liveness, Outcome, TraitLiveness
from biomux.engine.tracking.track import TemplatePool, Track
from biomux.errors import InvalidRequest
from biomux.sdk import EYE_ASPECT_RATIO
from biomux.storage.values import Policy

SURE_ODDS = 2.0
"""The liveness log odds, summed over frames, that an early match needs."""
SPOOF_FRAMES = 10
UNJUDGED_ODDS = -2.0
"""What a capture that could not be judged counts against a pass, or a print could wait for one lucky frame."""
NOT_LIVE = Decision(Outcome.SPOOF, "NOT_LIVE", "This looks like a picture or a screen, not a person.")
NO_BLINK = Decision(Outcome.SPOOF, "NO_BLINK", "No blink was seen. Look at the camera and blink.")
_BLINKING_TRAIT = "face"


class LivenessPolicy:
    def __init__(self, policy: Policy, *, require_blink: bool) -> None:
        self.checking = not policy.skip_liveness
        self.required_traits = {_BLINKING_TRAIT} if require_blink else set()
        self._require_blink = require_blink

    def follow(self, policy: Policy) -> bool:
        """Takes up the gallery's current rule. True if that turns the check on."""
        before, self.checking = self.checking, not policy.skip_liveness
        return self.checking and not before

    def require_measures(self, observations: Sequence[Observation]) -> None:
        faces = [
            each.template
            for each in observations
            if each.template and each.slot.trait in self.required_traits
        ]
        if any(EYE_ASPECT_RATIO not in face.measures for face in faces):
            raise InvalidRequest(
                "BLINK_NOT_MEASURED",
                "This gallery's face extractor does not measure the eye aspect ratio, so it can't see a blink. "
                "Leave require_blink off, or use a gallery on a bundle with the active-shape step, such as oembas.",
            )

    def objection(self, track: Track) -> Decision | None:
        """A spoof, or a capture that might have been one, overrides the other traits."""
        if any(_is_spoof(pool) for pool in track.pools):
            return NOT_LIVE
        for pool in track.pools:
            if pool.unjudged_reason and _cautious_odds(pool) <= 0:
                return Decision(Outcome.UNUSABLE, *pool.unjudged_reason)
        return None

    def with_results(self, decision: Decision, track: Track, cost: float = 0) -> Decision:
        """`cost` is what the look took off the decision's score."""
        results = {
            trait: self._of_trait(trait, track, decision)
            for trait in sorted({pool.slot.trait for pool in track.pools})
        }
        return replace(
            decision,
            liveness=_overall(results, decision, cost),
            trait_liveness=[TraitLiveness(*each) for each in results.items()],
        )

    def _of_trait(self, trait: str, track: Track, decision: Decision) -> Liveness:
        pools = [pool for pool in track.pools if pool.slot.trait == trait]
        must_blink = trait in self.required_traits
        if any(map(_is_spoof, pools)) or (must_blink and decision.reason_code == NO_BLINK.reason_code):
            return Liveness.SPOOF
        passed = (
            _cautious_odds(pool) > 0 if _was_checked(pool) else must_blink and pool.blinked for pool in pools
        )
        return Liveness.LIVE if all(passed) else Liveness.NOT_CHECKED

    def awaits_blink(self, track: Track) -> bool:
        return self._require_blink and not track.blinked

    def allows_early_match(self, track: Track) -> bool:
        """Stricter than the last look, or a print would get a new chance with every frame."""
        checked = [pool for pool in track.pools if _was_checked(pool)]
        return all(_cautious_odds(pool) >= SURE_ODDS for pool in checked) and not self.awaits_blink(track)

    def is_surely_spoofed(self, track: Track) -> bool:
        return any(
            pool.liveness_checks >= SPOOF_FRAMES and pool.liveness_odds <= -SURE_ODDS * pool.liveness_checks
            for pool in track.pools
        )


def _was_checked(pool: TemplatePool) -> bool:
    return bool(pool.liveness_checks or pool.unjudged_captures)


def _is_spoof(pool: TemplatePool) -> bool:
    return pool.liveness_checks > 0 and pool.liveness_odds <= 0


def _cautious_odds(pool: TemplatePool) -> float:
    return pool.liveness_odds + UNJUDGED_ODDS * pool.unjudged_captures


def _overall(results: Mapping[str, Liveness], decision: Decision, cost: float) -> Liveness:
    """A live trait vouches for a match only if the match needs no other: it may be a stranger's."""
    if decision.outcome is Outcome.SPOOF:
        return Liveness.SPOOF
    live = {trait for trait, result in results.items() if result is Liveness.LIVE}
    holds = bool(live) and live == set(results)
    if decision.outcome is Outcome.MATCH and decision.candidates and decision.threshold is not None:
        scores = {evidence.trait: evidence.score - cost for evidence in decision.candidates[0].traits}
        holds |= set(scores) <= live or any(
            scores[trait] >= decision.threshold for trait in live & set(scores)
        )
    return Liveness.LIVE if holds else Liveness.NOT_CHECKED
