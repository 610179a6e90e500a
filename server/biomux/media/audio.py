"""Recordings and raw chunks to mono samples."""

import io
from functools import cache

import av
import numpy as np

from biomux.sdk import Array, Audio, InvalidRequest, Unusable

MAX_SECONDS = 900
FULL_LENGTH_RATE = 48_000
"""At a higher rate, the limit is the same number of samples."""
MIN_RATE, MAX_RATE = 8000, 384_000

# FFmpeg's playlist formats would open other files and addresses on the sender's behalf.
_CONTAINERS = "wav,w64,aiff,au,caf,nistsphere,flac,mp3,aac,ogg,amr,mov,matroska,asf,avi,mpeg,mpegts"
_SAMPLE_TYPES = {"linear16": "<i2", "float32": "<f4", "mulaw": "u1", "alaw": "u1"}


def decode_audio(data: bytes) -> Audio:
    pieces: list[Array] = []
    length, mono = 0, av.AudioResampler("flt", "mono")
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    try:
        with av.open(io.BytesIO(data), "r", options=options, metadata_errors="ignore") as container:
            for frame in container.decode(container.streams.audio[0]):
                pieces += (piece.to_ndarray()[0] for piece in mono.resample(frame))
                length, rate = length + frame.samples, frame.rate
                if not MIN_RATE <= rate <= MAX_RATE:
                    raise Unusable("BAD_SAMPLE_RATE", f"The sample rate must be {MIN_RATE} to {MAX_RATE}.")
                if length > (most := MAX_SECONDS * min(rate, FULL_LENGTH_RATE)):
                    raise Unusable(
                        "TOO_LONG", f"The recording is longer than {most / rate / 60:.3g} minutes."
                    )
        return _audio(np.concatenate(pieces), rate)
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        raise Unusable("UNDECODABLE", "The file holds no audio, or it is damaged.") from error


def raw_audio(data: bytes, encoding: str, rate: int, channels: int) -> Audio:
    sample_type = np.dtype(_SAMPLE_TYPES[encoding])
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InvalidRequest("BAD_AUDIO", f"sample_rate is {rate}; it must be {MIN_RATE} to {MAX_RATE}.")
    if len(data) % (sample_type.itemsize * channels):
        raise InvalidRequest(
            "BAD_AUDIO", f"{len(data)} bytes are not whole {channels}-channel {encoding} samples."
        )
    if len(data) > MAX_SECONDS * rate * sample_type.itemsize * channels:
        raise InvalidRequest("BAD_AUDIO", f"A chunk holds at most {MAX_SECONDS // 60} minutes.")
    samples = np.frombuffer(data, sample_type)
    if sample_type.itemsize == 1:
        samples = _expansion(encoding)[samples]
    full_scale = 1 if encoding == "float32" else 32768
    return _audio(samples.reshape(-1, channels).mean(axis=1, dtype=np.float32) / full_scale, rate)


def _audio(samples: Array, rate: int) -> Audio:
    if not np.isfinite(samples).all():
        raise Unusable("UNDECODABLE", "The audio holds samples that are not numbers.")
    return Audio(samples, rate)


@cache
def _expansion(law: str) -> Array:
    """The 16-bit value of each G.711 byte."""
    codec = av.CodecContext.create(f"pcm_{law}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = 8000, "mono"
    table: Array = codec.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0]
    return table
