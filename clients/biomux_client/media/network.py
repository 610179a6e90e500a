"""Network cameras: RTSP, MJPEG over HTTP, and snapshots. Whatever is late or damaged is left out."""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterator

import av

from biomux_client.addresses import CAMERA_SCHEMES, host_of
from biomux_client.clock import SenderClock
from biomux_client.errors import SourceError
from biomux_client.media.decoding import Decoder
from biomux_client.media.pictures import Picture, Reading

OPEN_SECONDS = 6.0
SILENCE_SECONDS = 3.0
STALE_SECONDS = 1.0
LATE_FOR_SECONDS = 3.0
"""Then only a new connection gets rid of the backlog, or of a clock that has jumped."""
KEY_FRAME_SECONDS = 15.0
SETTLE_SECONDS = 0.3
"""What was buffered comes first, and its age is unknown."""
SNAPSHOT_PAUSE_SECONDS = 0.2
_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "100000", "fpsprobesize": "0"}
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg")


def network_readings(url: str, video: str | None, audio: str | None) -> Generator[Reading]:
    """It never ends, except with `SourceError`."""
    name, (scheme, _, rest) = host_of(url), url.partition("://")
    if scheme.lower() not in CAMERA_SCHEMES:
        raise SourceError(
            f"A camera's address must start with {', '.join(f'{s}://' for s in CAMERA_SCHEMES)}."
        )
    last_snapshot = -math.inf
    try:
        while True:
            asked = time.monotonic()
            try:
                yield from _fetched(f"{scheme.lower()}://{rest}", name, video, audio)
                last_snapshot = asked
            except av.InvalidDataError:
                if asked - last_snapshot > SILENCE_SECONDS:
                    raise
            time.sleep(max(asked + SNAPSHOT_PAUSE_SECONDS - time.monotonic(), 0))
    except av.ExitError:
        raise SourceError(f"{name} has gone silent.") from None
    except av.FFmpegError as error:  # its own text holds the whole address
        raise SourceError(f"{name} can't be read: {error.strerror}.") from None


def _fetched(url: str, name: str, video: str | None, audio: str | None) -> Iterator[Reading]:
    """A snapshot, or a stream until it fails."""
    asked, timeouts = time.monotonic(), (OPEN_SECONDS, SILENCE_SECONDS)
    with av.open(url, "r", options=_OPTIONS, timeout=timeouts, metadata_errors="ignore") as container:
        decoder, kind = Decoder(container, name, video, audio), container.format.name
        if kind != "image2" and not kind.endswith("_pipe"):
            yield from _streamed(decoder, name, video or "", timed=kind not in _UNTIMED_FORMATS)
            raise SourceError(f"{name} stopped.")
        frame = next(decoder.frames(), None)
    if not isinstance(frame, av.VideoFrame):
        raise av.InvalidDataError(0, "The picture is damaged")
    if (seconds := time.monotonic() - asked) > SILENCE_SECONDS:
        raise SourceError(f"{name} took {seconds:.0f} seconds for a picture.")
    yield Picture(video or "", frame, asked)


def _streamed(decoder: Decoder, name: str, trait: str, *, timed: bool) -> Iterator[Reading]:
    clocks: dict[type, SenderClock] = defaultdict(SenderClock)
    opened = arrival = last_whole = time.monotonic()
    late_since, smeared = math.inf, False
    for frame in decoder.frames():
        before, arrival = arrival, time.monotonic()
        if not timed and arrival - before > SILENCE_SECONDS:  # nothing tells how old the next ones are
            raise SourceError(f"{name} has gone silent.")
        if not isinstance(frame, av.AudioFrame):
            smeared = frame is None or (smeared and not frame.key_frame)
            last_whole = last_whole if smeared else arrival
        if smeared and arrival - last_whole > KEY_FRAME_SECONDS:
            raise SourceError(f"{name} sends only damaged pictures.")
        if frame is None:
            continue
        stamp = frame.time if timed else None
        captured = arrival if stamp is None else clocks[type(frame)].time_of(stamp, arrival)
        late_since = min(late_since, arrival) if arrival - captured > STALE_SECONDS else math.inf
        if arrival - late_since > LATE_FOR_SECONDS:
            raise SourceError(f"{name} has fallen {arrival - captured:.0f} seconds behind.")
        if late_since <= arrival or arrival - opened < SETTLE_SECONDS:
            continue
        if isinstance(frame, av.AudioFrame):
            for chunk in decoder.chunks(frame):
                chunk.offset_seconds = captured
                yield chunk
        elif not smeared:
            yield Picture(trait, frame, captured, decoder.pixel_aspect)
