"""A door camera that knows the staff.

    biomux galleries create staff
    biomux import photos/ --trait face --gallery staff
    export BIOMUX_API_KEY=$(biomux keys create front-door --role sensor --gallery staff)
    python door_camera.py 0          # or rtsp://..., or a film

Only faces are checked for liveness, and only against prints: see docs/concepts.md before this opens a real door.
"""

import sys
from collections.abc import Iterator

from biomux_client import Capture, Client, Decision, Outcome, sources


def frames(camera: str) -> Iterator[Capture]:
    if camera.isdigit():
        return sources.camera(int(camera))
    return (sources.rtsp if camera.startswith("rtsp") else sources.recording)(camera, audio=None)


def watch(camera: str, gallery: str = "staff") -> None:
    is_film = not camera.isdigit() and not camera.startswith("rtsp")
    with Client() as client:
        # One decision per track. An outage raises CallError, so the door stays shut: let a supervisor restart this.
        for event in client.stream_identify(
            frames(camera), gallery=gallery, continuous=True, every_frame=is_film
        ):
            if not isinstance(event, Decision):
                continue  # hints for a display; never act on them
            if event.outcome == Outcome.OUTCOME_MATCH:
                print(f"Open for {event.subject}", flush=True)
            else:
                print(f"Stay shut: {event.reason or 'not staff'}", flush=True)


if __name__ == "__main__":
    watch(*sys.argv[1:])
