"""How often a continuous stream needs a frame."""

from collections.abc import Sequence

from biomux.engine.results import Pace
from biomux.engine.tracking.track import Track
from biomux.engine.tracking.tracker import CONFIRM_EVERY_SECONDS

ARRIVAL_SECONDS = 1.0
ARRIVAL_PAUSE_SECONDS = 0.1
"""While a newcomer awaits a decision. Frames closer together than this are near copies."""
USUAL_PAUSE_SECONDS = 0.25


def pace_for(tracks: Sequence[Track], now: float) -> Pace:
    people = [track for track in tracks if track.pools or track.box]
    waiting = [track for track in people if not track.decided]
    arrivals = [track.first_seen if track.began is None else track.began for track in waiting]
    if any(now - arrival < ARRIVAL_SECONDS for arrival in arrivals):
        return Pace(ARRIVAL_PAUSE_SECONDS, following=True)
    # Once they are out of sight, the next person may come at any moment.
    if not waiting and any(track.last_seen == now for track in people):
        return Pace(CONFIRM_EVERY_SECONDS, following=True)
    return Pace(USUAL_PAUSE_SECONDS, following=bool(people))
