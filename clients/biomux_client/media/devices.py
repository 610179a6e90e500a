"""Cameras and microphones on this machine."""

import time
from collections.abc import Generator

import av

from biomux_client import captures
from biomux_client.addresses import host_of, is_address
from biomux_client.errors import SourceError
from biomux_client.media.decoding import CHUNK_SECONDS
from biomux_client.media.pictures import Picture
from biomux_client.v1.captures_pb2 import Capture

STALL_SECONDS = 1.0
BUFFERED_FRAMES = 4
"""What Linux's drivers hold for OpenCV."""


def camera_readings(device: int | str, trait: str) -> Generator[Picture]:
    try:
        import cv2
    except ImportError as error:
        raise SourceError("A local camera needs OpenCV: install the client's extra `camera`.") from error
    name = f"Camera {host_of(str(device)) if is_address(str(device)) else device}"
    reader = cv2.VideoCapture(device)
    try:
        if not reader.isOpened():
            raise SourceError(f"{name} can't be opened.")
        while (read := reader.read())[0]:
            captured = time.monotonic()
            yield Picture(
                trait, av.VideoFrame.from_ndarray(read[1].astype("uint8", copy=False), "bgr24"), captured
            )
            for _ in range(BUFFERED_FRAMES if time.monotonic() - captured > STALL_SECONDS else 0):
                reader.grab()
        raise SourceError(f"{name} stopped.")
    finally:
        reader.release()


def microphone_readings(device: int | str | None, trait: str) -> Generator[Capture]:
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
