"""Picture files and raw frames to pixels."""

import io
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pi_heif
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile

from biomux.current_job import need_memory, stop_if_abandoned
from biomux.errors import BiomuxError
from biomux.media.reduction import at_most, divided, reduced, rescaled
from biomux.media.wsq_decoder import register_wsq_opener
from biomux.sdk import Array, Image, InvalidRequest, Unusable

MAX_PIXELS = 120_000_000
MAX_SIDE = 65_535
WSQ_SECONDS = 30
MAX_LOST_SHARE = 1 / 8
"""Of a damaged picture's rows. Strangers who share a larger blank look alike."""

pi_heif.register_heif_opener()
register_wsq_opener()
# Smaller blocks, once freed, would stay with the thread that decoded them.
PIL.Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]
PIL.Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS applies instead, with a clear message
PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True  # MAX_LOST_SHARE applies instead
# Named, because Pillow hands some other formats (EPS) to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "JPEG2000", "WSQ", "PPM", "GIF")
_TOO_LARGE = f"The picture has more than {MAX_PIXELS // 10**6} megapixels, or a side over {MAX_SIDE:,}."
_DECODING_BYTES_PER_PIXEL = 12
"""Pillow keeps four, and some decoders hold two more copies."""
_UNWRITTEN = (113, 201)
"""What the left and right halves hold before decoding. Two values, since a real row can be flat."""
_JPEG_FILL, _JPEG_END = 128, b"\xff\xd9"


class _File(io.BytesIO):
    """Pillow reads as it decodes, so this is where a long decoding can stop."""

    def read(self, size: int | None = -1, /) -> bytes:
        stop_if_abandoned()
        return super().read(size)


def decode_image(data: bytes, dpi: float | None = None, max_pixels: int = MAX_PIXELS) -> Image:
    """A picture of more than `max_pixels` is reduced."""
    try:
        picture = PIL.Image.open(_File(data), formats=_FORMATS)
        if (sent := picture.width * picture.height) > MAX_PIXELS or max(picture.size) > MAX_SIDE:
            raise Unusable("TOO_LARGE", _TOO_LARGE)
        reduction = max(math.sqrt(sent / max_pixels), 1)
        if reduction > 1:
            picture.draft(
                None, divided(picture.size, reduction)
            )  # JPEG can decode at a half, a quarter or an eighth
        need_memory(_DECODING_BYTES_PER_PIXEL * picture.width * picture.height)
        if picture.format == "WSQ":
            return reduced(_decode_wsq(data, dpi), max_pixels)
        if _load(picture, data) > MAX_LOST_SHARE:
            raise Unusable("UNDECODABLE", "The picture is cut short or damaged. Send the whole file.")
        upright = at_most(picture, max_pixels)
        PIL.ImageOps.exif_transpose(upright, in_place=True)
        return rescaled(
            Image(_eight_bits(upright), dpi, float(picture.info.get("dpi", [0])[0]) or None), reduction
        )
    except BiomuxError:
        raise
    except Exception as error:  # the decoders share no exception type
        raise Unusable("UNDECODABLE", "The file is not a picture, or it is damaged.") from error


def _load(picture: PIL.ImageFile.ImageFile, data: bytes) -> float:
    """Decodes it, and returns the share of its rows that the file lacks, which Pillow doesn't tell."""
    if not picture.tile:  # these decoders take a whole file or none
        return 0
    bands = len(picture.getbands())
    size = picture.size
    if isinstance(picture, TiffImageFile):  # its size is already that of the turned picture
        size = picture.tag_v2[IMAGEWIDTH], picture.tag_v2[IMAGELENGTH]
    left, right = ((value,) * bands if bands > 1 else value for value in _UNWRITTEN)
    blank = PIL.Image.new(picture.mode, size, right)
    blank.paste(left, (0, 0, size[0] // 2, size[1]))
    picture.im = blank.im
    rows = np.asarray(picture.resize((32, 61), PIL.Image.Resampling.NEAREST), np.float32).reshape(61, -1)
    lost = (rows == np.repeat(_UNWRITTEN, rows.shape[1] // 2)).all(axis=1)
    if picture.format in ("JPEG", "MPO") and not data.endswith(_JPEG_END):
        grey: Array = np.asarray((np.abs(rows - _JPEG_FILL) <= 1).all(axis=1))
        lost |= grey & ~grey[0]  # grey at the top too is a border
    return float(lost.mean())


def _decode_wsq(data: bytes, dpi: float | None) -> Image:
    program = [sys.executable, "-P", str(Path(__file__).with_name("wsq_decoder.py"))]
    decoded = subprocess.run(program, input=data, capture_output=True, check=True, timeout=WSQ_SECONDS)
    header, _, pixels = decoded.stdout.partition(b"\n")
    width, height, ppi = map(int, header.split())
    return Image(np.frombuffer(pixels, np.uint8).reshape(height, width), dpi, ppi if ppi > 0 else None)


def _eight_bits(picture: PIL.Image.Image) -> Array:
    if picture.mode.startswith(("I", "F")):
        deep = np.asarray(picture, dtype=np.float32).clip(0)
        # Sensors put 10 or 12 bits into 16, so the depth in use comes from the values.
        white = 2 ** np.ceil(np.log2(max(float(deep.max()), 1) + 1)) - 1
        pixels: Array = np.rint(deep * (255 / white)).astype(np.uint8)
        return pixels
    if picture.has_transparency_data:
        ink = picture if picture.mode == "RGBA" else picture.convert("RGBA")
        picture = PIL.Image.new("RGB", ink.size, "white")
        picture.paste(ink, mask=ink)
    return np.asarray(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))


def raw_image(data: bytes, width: int, height: int, layout: str, dpi: float | None = None) -> Image:
    """`layout` is "grey", "rgb" or "bgr"."""
    shape = (height, width) if layout == "grey" else (height, width, 3)
    if min(shape) <= 0 or len(data) != np.prod(shape, dtype=object):
        raise InvalidRequest("BAD_FRAME", f"{len(data)} bytes are not a {width}x{height} {layout} frame.")
    if width * height > MAX_PIXELS or max(shape) > MAX_SIDE:
        raise InvalidRequest("BAD_FRAME", _TOO_LARGE)
    pixels = np.frombuffer(data, np.uint8).reshape(shape)
    return Image(np.ascontiguousarray(pixels[..., ::-1]) if layout == "bgr" else pixels, dpi)
