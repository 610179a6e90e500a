"""The frames and sound of a file or a network stream, past any damaged packets."""

from collections.abc import Iterator
from typing import Any

import av

from biomux_client import captures
from biomux_client.errors import SourceError
from biomux_client.v1.captures_pb2 import Capture

SAMPLE_RATE = 16_000
CHUNK_SECONDS = 0.1


class Decoder:
    """`video` and `audio` name the traits. None omits one."""

    def __init__(
        self, container: av.container.InputContainer, name: str, video: str | None, audio: str | None
    ) -> None:
        films = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        self._streams: list[Any] = [*films[: bool(video)], *container.streams.audio[: bool(audio)]]
        if not self._streams:
            raise SourceError(
                f"{name} has no {' or '.join(['video'] * bool(video) + ['audio'] * bool(audio))}."
            )
        self._container = container
        self._audio = audio or ""
        self._mono = av.AudioResampler("s16", "mono", SAMPLE_RATE, int(SAMPLE_RATE * CHUNK_SECONDS))
        self.pixel_aspect = films[0].sample_aspect_ratio if films else None

    def frames(self) -> Iterator[av.VideoFrame | av.AudioFrame | None]:
        """None stands for a damaged picture. The ones after it are smeared too, up to the next key frame."""
        for packet in self._container.demux(self._streams):
            try:
                decoded = packet.decode()
            except av.FFmpegError:
                if packet.stream.type == "video":
                    yield None
                continue
            for frame in decoded:
                if isinstance(frame, av.VideoFrame):
                    yield None if frame.is_corrupt else frame
                elif isinstance(frame, av.AudioFrame):
                    yield frame

    def chunks(self, frame: av.AudioFrame | None) -> Iterator[Capture]:
        """Those that this frame completes. None ends the sound."""
        for chunk in self._mono.resample(frame):
            data = chunk.to_ndarray().tobytes()
            yield captures.audio(data, SAMPLE_RATE, trait=self._audio, offset_seconds=chunk.time)
