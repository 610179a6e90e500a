"""What one 720p H.264 camera sends, and how soon its visitors are matched."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks.sensors import ledger
from benchmarks.sensors.cameras import RtspCamera
from benchmarks.sensors.doorway import WALK_SECONDS, Visit
from benchmarks.sensors.rig import GALLERY, Rig
from benchmarks.speed.meters import cpu_seconds
from biomux_client import Capture, Client, sources

SIZE, FPS, VISITS = (1280, 720), 25, 20
EMPTY_SECONDS = 10.0
_SOURCE = "h264"


def run() -> dict[str, Any]:
    """Visits last 3 to 5 seconds, with 1 to 4 between them, as in the benchmark `streams`."""
    with ExitStack() as stack:
        rig, random = Rig(stack, {_SOURCE: FPS}, SIZE, replicas=1), np.random.default_rng(0)
        camera = rig.cameras[_SOURCE]
        assert isinstance(camera, RtspCamera)
        camera.tape = tape = list[tuple[float, bytes]]()

        def used() -> Any:
            return np.array(
                [time.time(), rig.metric("sent_bytes_total")[_SOURCE], cpu_seconds(rig.agent.process.pid)]
            )

        start = used()
        time.sleep(EMPTY_SECONDS)
        first_visit = used()
        for _ in range(VISITS):
            time.sleep(random.uniform(1, 4))
            camera.doorway.enter(next(rig.visitors))
            time.sleep(random.uniform(3, 5) - WALK_SECONDS)
            camera.doorway.leave()
            time.sleep(WALK_SECONDS)
        end, camera.tape = used(), None
        time.sleep(2 * ledger.DELIVERY_SECONDS)
        (empty_seconds, empty_bytes, _), (seconds, sent_bytes, cpu) = first_visit - start, end - first_visit
        frames = [(at, frame) for at, frame in _every_frame(rig, tape) if at >= first_visit[0]]
        visits, every_byte = camera.doorway.visits, sum(frame.ByteSize() for _, frame in frames)
        with rig.replicas[0].running.client() as client:
            delays = [_delays(rig, client, visit, frames) for visit in visits if visit.person.subject]
        usable, whole = np.transpose([each for each in delays if each])
        return ledger.figures(rig) | {
            "share_of_time_with_a_person": sum(visit.end - visit.start for visit in visits) / seconds,
            "share_of_every_frames_bytes": sent_bytes / every_byte,
            "kilobytes_a_second": {
                "sent": sent_bytes / seconds / 1e3,
                "every_frame": every_byte / seconds / 1e3,
            },
            "bytes_a_second_of_an_empty_scene": empty_bytes / empty_seconds,
            "seconds_from_first_usable_frame_to_match": {"median": np.median(usable), "worst": usable.max()},
            "seconds_from_first_whole_face_to_match": {"median": np.median(whole), "worst": whole.max()},
            "agent_cores": cpu / seconds,
        }


def _every_frame(rig: Rig, tape: Sequence[tuple[float, bytes]]) -> Iterator[tuple[float, Capture]]:
    """As a client with no pacer sends them. The tape is read from its first key frame, so it lines up at the end."""
    (file := rig.folder / "tape.h264").write_bytes(b"".join(data for _, data in tape))
    frames = list(sources.recording(file))
    return zip((at for at, _ in tape[-len(frames) :]), frames, strict=True)


def _delays(rig: Rig, client: Client, visit: Visit, frames: Sequence[tuple[float, Capture]]) -> list[float]:
    """To the match's first arrival at the webhook, from when the camera took the first frame that Identify can use,
    which may show half of the face, and the first with all of it.
    """
    heard, firsts = ledger.events_of(rig, _SOURCE, visit), list[float]()
    for at, frame in frames:
        if (
            heard
            and at >= visit.start
            and (seen := client.identify(frame, gallery=GALLERY)).HasField("score")
        ):
            firsts.append(heard[0].time - at)
            if seen.box.x > 0.05 * seen.box.width:
                return [firsts[0], firsts[-1]]
    return []
