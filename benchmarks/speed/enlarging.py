"""Large captures, made from ordinary ones."""

import wave
from pathlib import Path

import cv2
import numpy as np

from biomux.media.audio import decode_audio
from biomux.media.images import decode_image

LARGE_PIXELS, LARGE_SECONDS = 12_000_000, 60


def enlarged(trait: str, source: Path, share: float, folder: Path) -> Path:
    """That share of a 12-megapixel JPEG, or of 60 s of audio."""
    if trait == "voice":
        audio, path = decode_audio(source.read_bytes()), folder / f"{trait}-{share}.wav"
        samples = np.resize(audio.samples, round(share * LARGE_SECONDS * audio.rate))
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, audio.rate, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("<i2").tobytes())
        return path
    pixels, path = decode_image(source.read_bytes()).rgb, folder / f"{trait}-{share}.jpg"
    scale = (share * LARGE_PIXELS / pixels[..., 0].size) ** 0.5
    cv2.imwrite(
        str(path), cv2.resize(pixels[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    )
    return path
