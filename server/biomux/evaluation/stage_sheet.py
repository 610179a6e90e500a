"""Draws an extractor's stages into one picture."""

from collections.abc import Mapping

import numpy as np
import PIL.Image
import PIL.ImageDraw

from biomux.sdk import Array

CELL, CAPTION, MARGIN, COLUMNS = 360, 26, 10, 3


def stage_sheet(stages: Mapping[str, Array]) -> PIL.Image.Image:
    columns = min(len(stages), COLUMNS)
    step = (CELL + MARGIN, CELL + CAPTION + MARGIN)
    size = (MARGIN + columns * step[0], MARGIN + -(-len(stages) // columns) * step[1])
    sheet = PIL.Image.new("RGB", size, (32, 32, 36))
    for at, (name, values) in enumerate(stages.items()):
        left, top = MARGIN + at % columns * step[0], MARGIN + at // columns * step[1]
        PIL.ImageDraw.Draw(sheet).text((left, top), f"{at + 1}. {name}", fill="white", font_size=16)
        picture = PIL.Image.fromarray(_bytes(values))
        scale = CELL / max(picture.size)
        fitted = picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
        sheet.paste(fitted, (left, top + CAPTION))
    return sheet


def _bytes(values: Array) -> Array:
    if values.ndim == 3:
        return values
    spread = np.nan_to_num(values.astype(np.float32))
    stretched: Array = ((spread - spread.min()) * 255 / (np.ptp(spread) or 1)).astype(np.uint8)
    return stretched
