"""Sensors and recordings as iterators of captures, for the streaming calls."""

import io
import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any
from urllib.parse import urlsplit

import av
import PIL.Image

from biomux_client import captures
from biomux_client.errors import SourceError
from biomux_client.v1.captures_pb2 import Capture

JPEG_QUALITY = 92
SAMPLE_RATE = 16_000
CHUNK_SECONDS = 0.1
_NETWORK_TIMEOUT_SECONDS = 10.0
_MAX_PIXEL_ASPECT = 4  # no camera has more: the flag is wrong


def recording(
    path: str | os.PathLike[str], *, video: str | None = "face", audio: str | None = "voice"
) -> Iterator[Capture]:
    """A file's frames and audio, as fast as they decode. `video` and `audio` name their traits; None omits one."""
    return _demuxed(f"file:{os.fspath(path)}", str(path), video, audio, {})


def rtsp(url: str, *, video: str | None = "face", audio: str | None = "voice") -> Iterator[Capture]:
    """A network camera's frames and audio."""
    without_password = urlsplit(url).netloc.rpartition("@")[2]
    return _demuxed(url, without_password, video, audio, {"rtsp_transport": "tcp"})


def camera(device: int | str = 0, *, trait: str = "face") -> Iterator[Capture]:
    """A camera, by its number or its device path."""
    import cv2

    reader = cv2.VideoCapture(device)
    try:
        if not reader.isOpened():
            raise SourceError(f"Camera {device} can't be opened.")
        while (read := reader.read())[0]:
            yield _jpeg(trait, PIL.Image.fromarray(read[1][..., ::-1]), time.monotonic())
        raise SourceError(f"Camera {device} stopped.")
    finally:
        reader.release()


def microphone(device: int | str | None = None, *, trait: str = "voice") -> Iterator[Capture]:
    """A microphone; by default the system's."""
    try:
        import sounddevice
    except OSError as error:
        raise SourceError("A microphone needs the PortAudio library (Debian: libportaudio2).") from error
    try:
        with sounddevice.RawInputStream(device=device, channels=1, dtype="int16") as stream:
            rate = int(stream.samplerate)
            while True:
                chunk = bytes(stream.read(int(rate * CHUNK_SECONDS))[0])
                yield captures.audio(chunk, rate, trait=trait, offset_seconds=time.monotonic())
    except (sounddevice.PortAudioError, ValueError) as error:
        raise SourceError(f"The microphone can't be read: {error}") from error


def together(*sources: Iterable[Capture]) -> Iterator[Capture]:
    """The captures of several live sources as they come, until all have ended."""
    arrivals: queue.Queue[Capture | Exception | None] = queue.Queue(maxsize=8)
    stopped = threading.Event()

    def hand_over(item: Capture | Exception | None) -> bool:
        if isinstance(item, Capture) and sources[1:]:  # each source has a clock of its own
            item.offset_seconds = time.monotonic()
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


def _demuxed(
    url: str, name: str, video: str | None, audio: str | None, options: dict[str, str]
) -> Iterator[Capture]:
    try:
        with av.open(
            url, "r", options=options, timeout=_NETWORK_TIMEOUT_SECONDS, metadata_errors="ignore"
        ) as container:
            films = [
                s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic
            ]
            streams: list[Any] = [*films[: bool(video)], *container.streams.audio[: bool(audio)]]
            if not streams:
                raise SourceError(
                    f"{name} has no {' or '.join(['video'] * bool(video) + ['audio'] * bool(audio))}."
                )
            mono = av.AudioResampler("s16", "mono", SAMPLE_RATE, int(SAMPLE_RATE * CHUNK_SECONDS))
            for frame in container.decode(streams):
                if isinstance(frame, av.VideoFrame):
                    yield _jpeg(video or "", _as_shown(frame, films[0].sample_aspect_ratio), frame.time)
                elif isinstance(frame, av.AudioFrame):
                    yield from _chunks(audio or "", mono.resample(frame))
            yield from _chunks(audio or "", mono.resample(None))
    except av.FFmpegError as error:
        raise SourceError(f"{name} can't be read: {error.strerror}.") from None


def _as_shown(frame: av.VideoFrame, pixel_aspect: Fraction | None) -> PIL.Image.Image:
    """Upright, and with square pixels. The squeezed side is stretched, so that no detail is lost."""
    aspect = (
        pixel_aspect if pixel_aspect and 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT else 1
    )
    width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
    picture: PIL.Image.Image = frame.to_image(width=width, height=height)
    return picture.rotate(frame.rotation, expand=True)


def _jpeg(trait: str, picture: PIL.Image.Image, offset_seconds: float | None) -> Capture:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=JPEG_QUALITY)
    return captures.file(trait, file.getvalue(), offset_seconds=offset_seconds)


def _chunks(trait: str, frames: Iterable[av.AudioFrame]) -> Iterator[Capture]:
    for frame in frames:
        yield captures.audio(
            frame.to_ndarray().tobytes(), SAMPLE_RATE, trait=trait, offset_seconds=frame.time
        )
