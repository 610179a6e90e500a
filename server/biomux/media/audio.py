"""Recordings and raw chunks to samples."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import av
import numpy as np
from av.container import InputContainer

from biomux.current_job import need_memory, stop_if_abandoned
from biomux.media.channels import mixed
from biomux.sdk import Array, Audio, InvalidRequest, Unusable

MAX_SECONDS = 900
MAX_SAMPLES = MAX_SECONDS * 48_000 * 2
"""Of all channels together, which limits what is richer than 48 kHz stereo to less time."""
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 8000, 384_000

# FFmpeg's playlist formats would open other files and addresses on the sender's behalf.
_CONTAINERS = "wav,w64,aiff,au,caf,nistsphere,flac,mp3,aac,ogg,amr,mov,matroska,asf,avi,mpeg,mpegts"
_LONG_SAMPLES, _BYTES_PER_SAMPLE = 4_000_000, 10
_SAMPLE_TYPES = {"linear16": "<i2", "float32": "<f4", "mulaw": "u1", "alaw": "u1"}


def decode_audio(data: bytes) -> Audio:
    pieces: list[Array] = []
    length, floats = 0, av.AudioResampler("flt")
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    try:
        with av.open(io.BytesIO(data), "r", options=options, metadata_errors="ignore") as container:
            for frame in _frames(container):
                rate, channels = frame.rate, frame.layout.nb_channels
                pieces += (piece.to_ndarray().reshape(-1, channels) for piece in floats.resample(frame))
                if length * channels <= _LONG_SAMPLES < (length + frame.samples) * channels:
                    need_memory(_BYTES_PER_SAMPLE * MAX_SAMPLES)  # a file's stated length may be false
                length += frame.samples
                if not MIN_RATE <= rate <= MAX_RATE:
                    raise Unusable("BAD_SAMPLE_RATE", f"The sample rate must be {MIN_RATE} to {MAX_RATE}.")
                if length > (most := min(MAX_SECONDS * rate, MAX_SAMPLES / max(channels, 2))):
                    raise Unusable(
                        "TOO_LONG", f"The recording is longer than {most / rate / 60:.3g} minutes."
                    )
        samples = np.concatenate(pieces)
        pieces.clear()
        need_memory(_BYTES_PER_SAMPLE * samples.size)
        return _audio(samples, rate)
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        raise Unusable("UNDECODABLE", "The file holds no audio, or it is damaged.") from error


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(container.streams.audio[0]):
        stop_if_abandoned()
        with suppress(av.InvalidDataError):  # a damaged packet is a gap, not the end
            yield from packet.decode()


def raw_audio(data: bytes, encoding: str, rate: int, channels: int) -> Audio:
    sample_type = np.dtype(_SAMPLE_TYPES[encoding])
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InvalidRequest("BAD_AUDIO", f"sample_rate is {rate}; it must be {MIN_RATE} to {MAX_RATE}.")
    if channels > MAX_CHANNELS:
        raise InvalidRequest("BAD_AUDIO", f"channels is {channels}; it must be at most {MAX_CHANNELS}.")
    if len(data) % (sample_type.itemsize * channels):
        raise InvalidRequest(
            "BAD_AUDIO", f"{len(data)} bytes are not whole {channels}-channel {encoding} samples."
        )
    if len(data) > MAX_SECONDS * rate * sample_type.itemsize * channels:
        raise InvalidRequest("BAD_AUDIO", f"A chunk holds at most {MAX_SECONDS // 60} minutes.")
    samples = np.frombuffer(data, sample_type)
    need_memory(_BYTES_PER_SAMPLE * len(samples))
    if sample_type.itemsize == 1:
        samples = _expansion(encoding)[samples]
    full_scale = 1 if encoding == "float32" else 32768
    return _audio(samples.reshape(-1, channels).astype(np.float32) / full_scale, rate)


def _audio(samples: Array, rate: int) -> Audio:
    """From samples x channels."""
    if not np.isfinite(samples).all():
        raise Unusable("UNDECODABLE", "The audio holds samples that are not numbers.")
    return mixed(samples.T, rate)


@cache
def _expansion(law: str) -> Array:
    """The 16-bit value of each G.711 byte."""
    codec = av.CodecContext.create(f"pcm_{law}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = 8000, "mono"
    table: Array = codec.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0]
    return table
