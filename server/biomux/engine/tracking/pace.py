"""How often a continuous stream needs a frame."""

from biomux.engine.requests import Streaming
from biomux.engine.results import Pace
from biomux.engine.tracking.tracker import CONFIRM_EVERY_SECONDS, Tracker

ARRIVAL_SECONDS = 1.0
ARRIVAL_PAUSE_SECONDS = 0.1
"""While a newcomer awaits a decision, or may be about to appear. Frames closer together are near copies."""
USUAL_PAUSE_SECONDS = 0.25
OUT_OF_SIGHT_PAUSE_SECONDS = 0.9
"""Two more looks before someone counts as gone."""


def pace_for(tracker: Tracker, streaming: Streaming | None) -> Pace:
    now, people = tracker.now, [track for track in tracker.tracks if track.pools or track.box]
    in_sight = any(track.last_seen >= tracker.last_picture for track in people)
    waiting = [track for track in people if not track.decided]
    arrivals = [track.first_seen if track.began is None else track.began for track in waiting]
    if streaming and streaming.require_blink:  # a blink is over between two sampled frames
        pause = 0.0
    elif any(now - arrival < ARRIVAL_SECONDS for arrival in arrivals or [tracker.stirred] * (not in_sight)):
        pause = ARRIVAL_PAUSE_SECONDS
    else:
        pause = CONFIRM_EVERY_SECONDS if in_sight and not waiting else USUAL_PAUSE_SECONDS
    return Pace(pause, None if not people else pause if in_sight else OUT_OF_SIGHT_PAUSE_SECONDS)
