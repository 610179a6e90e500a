"""Builds captures from files, pixel arrays and samples."""

import os
from pathlib import Path
from typing import Any

from biomux_client.connection import MAX_MESSAGE_BYTES
from biomux_client.errors import SourceError
from biomux_client.v1.captures_pb2 import AudioChunk, AudioEncoding, Capture, Frame, PixelLayout


def file(
    trait: str,
    source: bytes | str | os.PathLike[str],
    *,
    position: str = "",
    dpi: float | None = None,
    channel: int | None = None,
    offset_seconds: float | None = None,
) -> Capture:
    """A picture, recording or template record, by its path or its bytes.

    `channel` is the only one of a recording to listen to, counted from 0.
    """
    if not isinstance(source, bytes) and Path(source).stat().st_size > MAX_MESSAGE_BYTES:
        raise SourceError(f"{source} is larger than the {MAX_MESSAGE_BYTES >> 20} MiB that a call can carry.")
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    return Capture(
        trait=trait, file=data, position=position, dpi=dpi, channel=channel, offset_seconds=offset_seconds
    )


def frame(
    trait: str,
    pixels: Any,
    layout: str,
    *,
    position: str = "",
    dpi: float | None = None,
    offset_seconds: float | None = None,
) -> Capture:
    """A uint8 NumPy array. `layout` is "rgb", "bgr" (as OpenCV has it) or "grey"."""
    if pixels.dtype != "uint8":
        raise ValueError(f"a frame's pixels must be uint8, not {pixels.dtype}")
    height, width = pixels.shape[:2]
    content = Frame(
        width=width,
        height=height,
        layout=PixelLayout.Value(f"PIXEL_LAYOUT_{layout.upper()}"),
        data=pixels.tobytes(),
    )
    return Capture(trait=trait, frame=content, position=position, dpi=dpi, offset_seconds=offset_seconds)


def audio(
    data: bytes,
    sample_rate: int,
    encoding: str = "linear16",
    *,
    channels: int = 1,
    channel: int | None = None,
    trait: str = "voice",
    offset_seconds: float | None = None,
) -> Capture:
    """A chunk of samples. `encoding` is "linear16", "float32", "mulaw" or "alaw".

    `channel` is the only one of the interleaved `channels` to listen to, counted from 0.
    """
    chunk = AudioChunk(
        encoding=AudioEncoding.Value(f"AUDIO_ENCODING_{encoding.upper()}"),
        sample_rate=sample_rate,
        channels=channels,
        data=data,
    )
    return Capture(trait=trait, audio=chunk, channel=channel, offset_seconds=offset_seconds)
