"""Reduces a picture that is larger than its trait needs."""

import math
from dataclasses import replace

import cv2
import PIL.Image

from biomux.sdk import Image

_STRIP_ROWS = 256


def reduced(image: Image, max_pixels: int) -> Image:
    height, width = image.pixels.shape[:2]
    if (reduction := math.sqrt(width * height / max_pixels)) <= 1:
        return image
    pixels = cv2.resize(image.pixels, divided((width, height), reduction), interpolation=cv2.INTER_AREA)
    return rescaled(replace(image, pixels=pixels), reduction)


def at_most(picture: PIL.Image.Image, max_pixels: int) -> PIL.Image.Image:
    """Before the pixels are converted or leave Pillow, each of which would copy them all."""
    if (reduction := math.sqrt(picture.width * picture.height / max_pixels)) <= 1:
        return picture
    small = picture.resize(
        divided(picture.size, reduction), PIL.Image.Resampling.NEAREST
    )  # for its palette and EXIF
    for top in range(0, small.height, _STRIP_ROWS):  # averaging a whole picture would copy it too
        bottom = min(top + _STRIP_ROWS, small.height)
        first, last = (round(row * picture.height / small.height) for row in (top, bottom))
        strip = picture.crop((0, first, picture.width, last))
        small.paste(strip.resize((small.width, bottom - top), PIL.Image.Resampling.BOX), (0, top))
    return small


def divided(size: tuple[int, int], by: float) -> tuple[int, int]:
    return math.ceil(size[0] / by), math.ceil(size[1] / by)


def rescaled(image: Image, reduction: float) -> Image:
    dpi, file_dpi = (each and each / reduction for each in (image.dpi, image.file_dpi))
    return replace(image, dpi=dpi, file_dpi=file_dpi, reduction=reduction)
