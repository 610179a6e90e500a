"""A door camera that knows the staff.

    biomux galleries create staff
    biomux import photos/ --trait face --gallery staff
    export BIOMUX_API_KEY=$(biomux keys create front-door --role sensor --gallery staff)
    python door_camera.py 0          # or rtsp://..., http://..., or a film

Only faces are checked for liveness, and only against prints: see docs/concepts.md before this opens a real door.
To run unattended, use biomux-sensor: see docs/sensors.md.
"""

import sys
from collections.abc import Iterator

from biomux_client import Capture, Client, Decision, Outcome, sources


def frames(camera: str, pacer: sources.Pacer) -> Iterator[Capture]:
    if camera.isdigit():
        return sources.camera(int(camera), pacer=pacer)
    if "://" in camera:
        return sources.network(camera, audio=None, pacer=pacer)
    return sources.recording(camera, audio=None)


def watch(camera: str, gallery: str = "staff") -> None:
    is_film = not camera.isdigit() and "://" not in camera
    pacer = sources.Pacer()
    with Client() as client:
        # One decision per track. An outage or a lost camera raises an error, so the door stays shut.
        for event in client.stream_identify(
            frames(camera, pacer), gallery=gallery, continuous=True, every_frame=is_film
        ):
            pacer.hear(event)
            if not isinstance(event, Decision):
                continue  # hints for a display; never act on them
            if event.outcome != Outcome.OUTCOME_MATCH:
                print(f"Stay shut: {event.reason or 'not staff'}", flush=True)
            elif event.departed:
                print(f"Stay shut: {event.subject} has left", flush=True)
            else:
                print(f"Open for {event.subject}", flush=True)


if __name__ == "__main__":
    watch(*sys.argv[1:])
