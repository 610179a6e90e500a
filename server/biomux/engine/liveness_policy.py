"""What the liveness checks, and a demand for a blink, allow a track to be decided as."""

from collections.abc import Sequence

from biomux.engine.capture.observation import Observation
from biomux.engine.results import Decision, Liveness, Outcome
from biomux.engine.tracking.track import Track
from biomux.errors import InvalidRequest
from biomux.sdk import EYE_ASPECT_RATIO
from biomux.storage.values import Policy

SURE_ODDS = 2.0
"""The liveness log odds, summed over frames, that an early match needs."""
SPOOF_FRAMES = 10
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

    def result(self, track: Track) -> Liveness:
        if odds := [pool.liveness_odds for pool in track.pools if pool.liveness_checks]:
            return Liveness.LIVE if min(odds) > 0 else Liveness.SPOOF
        return Liveness.LIVE if self._require_blink and track.blinked else Liveness.NOT_CHECKED

    def awaits_blink(self, track: Track) -> bool:
        return self._require_blink and not track.blinked

    def allows_early_match(self, track: Track) -> bool:
        """Stricter than the last look, or a print would get a new chance with every frame."""
        checked = [pool for pool in track.pools if pool.liveness_checks]
        return all(pool.liveness_odds >= SURE_ODDS for pool in checked) and not self.awaits_blink(track)

    def is_surely_spoofed(self, track: Track) -> bool:
        return any(
            pool.liveness_checks >= SPOOF_FRAMES and pool.liveness_odds <= -SURE_ODDS * pool.liveness_checks
            for pool in track.pools
        )
