"""A decoded frame, which is encoded only if it is to be sent."""

import io
from dataclasses import dataclass
from fractions import Fraction

import av
import PIL.Image

from biomux_client import captures
from biomux_client.v1.captures_pb2 import Capture

JPEG_QUALITY = 92
_MAX_PIXEL_ASPECT = 4  # no camera has more: the flag is wrong


@dataclass(frozen=True)
class Picture:
    trait: str
    frame: av.VideoFrame
    time: float
    """Of capture. A live source gives it on `time.monotonic`."""
    pixel_aspect: Fraction | None = None

    def encoded(self) -> Capture:
        file = jpeg(self.frame, self.pixel_aspect)
        return captures.file(self.trait, file, offset_seconds=self.time)


Reading = Picture | Capture
"""What a live source gives: a picture, or a chunk of audio."""


def jpeg(frame: av.VideoFrame, pixel_aspect: Fraction | None) -> bytes:
    """Upright, and with square pixels. The squeezed side is stretched, so that no detail is lost."""
    aspect = (
        pixel_aspect if pixel_aspect and 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT else 1
    )
    width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
    picture: PIL.Image.Image = frame.to_image(width=width, height=height)
    file = io.BytesIO()
    picture.rotate(frame.rotation, expand=True).save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
