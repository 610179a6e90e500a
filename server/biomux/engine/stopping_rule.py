"""When a track's evidence is compared, and what each look costs."""

from enum import Enum, auto

from biomux.engine.liveness_policy import LivenessPolicy
from biomux.engine.matching.attempt import Attempt
from biomux.engine.requests import Streaming
from biomux.engine.tracking.track import Track
from biomux.evidence.stopping import look_cost


class Look(Enum):
    EARLY = auto()
    """Only a match ends the track."""
    FINAL = auto()


class StoppingRule:
    """Looks whenever there is new evidence, and for the last time when the window is over."""

    def __init__(self, streaming: Streaming | None, liveness: LivenessPolicy) -> None:
        self._streaming = streaming
        self._liveness = liveness

    def due(self, track: Track, now: float) -> Look | None:
        """None means waiting for more. The end of the captures always brings a final look."""
        if not self._streaming or self._streaming.decide_at_end:
            return None
        overdue = track.began is not None and now - track.began >= self._streaming.window_seconds
        if overdue or self._liveness.is_surely_spoofed(track):
            return Look.FINAL
        return Look.EARLY if track.has_new_evidence and self._liveness.allows_early_match(track) else None

    def spend(self, attempt: Attempt, look: Look) -> float:
        """Counts the look, and returns what to take off its scores."""
        attempt.looks += 1
        return look_cost(attempt.looks - 1, final=look is Look.FINAL)
