"""Sensors and recordings as iterators of captures, for the streaming calls. It needs the extra `media`.

A live source stamps its captures with their time on `time.monotonic`, and raises `SourceError` when it is lost.
"""

import os
import queue
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress

import av

from biomux_client import captures
from biomux_client.addresses import host_of
from biomux_client.errors import SourceError
from biomux_client.media.decoding import CHUNK_SECONDS, SAMPLE_RATE, Decoder
from biomux_client.media.devices import camera_readings, microphone_readings
from biomux_client.media.network import network_readings
from biomux_client.media.pacing import Pacer
from biomux_client.media.pictures import JPEG_QUALITY, Picture, Reading, jpeg
from biomux_client.media.scene import FROZEN_SECONDS, Scene
from biomux_client.v1.captures_pb2 import Capture

__all__ = [
    "CHUNK_SECONDS",
    "JPEG_QUALITY",
    "SAMPLE_RATE",
    "Pacer",
    "SourceError",
    "camera",
    "microphone",
    "network",
    "recording",
    "rtsp",
    "together",
]

_OUR_CLOCK_SECONDS = 5.0


def recording(
    path: str | os.PathLike[str], *, video: str | None = "face", audio: str | None = "voice"
) -> Iterator[Capture]:
    """A file's frames and audio, as fast as they decode. `video` and `audio` name their traits; None omits one."""
    try:
        with av.open(f"file:{os.fspath(path)}", "r", metadata_errors="ignore") as container:
            decoder, anything = Decoder(container, str(path), video, audio), False
            for frame in decoder.frames():
                anything |= frame is not None
                if isinstance(frame, av.VideoFrame):
                    yield captures.file(
                        video or "", jpeg(frame, decoder.pixel_aspect), offset_seconds=frame.time
                    )
                elif frame:
                    yield from decoder.chunks(frame)
            yield from decoder.chunks(None)
    except av.FFmpegError as error:
        raise SourceError(f"{path} can't be read: {error.strerror}.") from None
    if not anything:
        raise SourceError(f"{path} can't be read: nothing in it is whole.")


def network(
    url: str, *, video: str | None = "face", audio: str | None = "voice", pacer: Pacer | None = None
) -> Iterator[Capture]:
    """A network camera's frames and audio: RTSP, MJPEG over HTTP, or the address of a snapshot."""
    return _live(network_readings(url, video, audio), host_of(url), pacer)


rtsp = network


def camera(device: int | str = 0, *, trait: str = "face", pacer: Pacer | None = None) -> Iterator[Capture]:
    """A camera, by its number or its device path."""
    return _live(camera_readings(device, trait), "The camera", pacer)


def microphone(
    device: int | str | None = None, *, trait: str = "voice", pacer: Pacer | None = None
) -> Iterator[Capture]:
    """A microphone; by default the system's."""
    return _live(microphone_readings(device, trait), "The microphone", pacer)


def together(*sources: Iterable[Capture]) -> Iterator[Capture]:
    """The captures of several live sources as they come, until all have ended."""
    arrivals: queue.Queue[Capture | Exception | None] = queue.Queue(maxsize=8)
    stopped = threading.Event()

    def hand_over(item: Capture | Exception | None) -> bool:
        if isinstance(item, Capture) and sources[1:]:  # a source may have a clock of its own
            now = time.monotonic()
            item.offset_seconds = (
                item.offset_seconds if 0 <= now - item.offset_seconds < _OUR_CLOCK_SECONDS else now
            )
        while not stopped.is_set():
            with suppress(queue.Full):
                arrivals.put(item, timeout=0.2)
                return True
        return False

    def read(source: Iterable[Capture]) -> None:
        try:
            if all(map(hand_over, source)):
                hand_over(None)
        except Exception as failure:
            hand_over(failure)

    for source in sources:
        threading.Thread(target=read, args=(source,), daemon=True).start()
    try:
        for _ in sources:
            while (item := arrivals.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
    finally:
        stopped.set()


def _live(readings: Generator[Reading], name: str, pacer: Pacer | None) -> Iterator[Capture]:
    scene = Scene()
    with closing(readings):
        for reading in readings:
            replayed = isinstance(reading, Picture) and not scene.look_at(reading)
            if scene.repeated_seconds > FROZEN_SECONDS:
                raise SourceError(f"{name} has frozen.")
            if replayed:
                continue
            if not pacer:
                yield reading.encoded() if isinstance(reading, Picture) else reading
            elif capture := pacer.wanted(reading, scene.changed_at) or pacer.heartbeat(reading.trait):
                yield capture
