"""Refuses an eye behind a plainly patterned contact lens. Comparison deals with fainter ones."""

import cv2
import numpy as np

from biomux.sdk import Array, Hint, Unusable
from biomux_plugins.iris.codes import texture_of
from biomux_plugins.iris.eye import Eye, rubber_sheet
from biomux_plugins.iris.measures import Measures
from biomux_plugins.iris.occlusion import between_lids

PRINTED_ROWS = slice(28, 46)
SECTORS = 16
MOST_CONTRAST = 0.055
"""Of the pupil's, and outright. The most richly patterned natural irises have 0.044."""
TWO_TONED = 0.81
"""Mean over root mean square. Ink dots, being on or off, have more than the 0.8 of natural texture."""
SUSPECT_INK_LOG_ODDS, MOST_INK_LOG_ODDS = 3.0, 8.0
"""Bare eyes stay under about 1, and nearly all under 3 through a camera that is noisy or of high contrast."""
MAYBE_LENS = Hint("PATTERNED_LENS", "If you wear a patterned contact lens, take it out.")


def check_no_lens(eye: Eye, sheet: Array, measures: Measures, ink_log_odds: float) -> None:
    if ink_log_odds > MOST_INK_LOG_ODDS or _has_bold_dots(eye, sheet, measures):
        raise Unusable("PATTERNED_LENS", "A patterned contact lens hides the iris. Take it out.")


def _has_bold_dots(eye: Eye, sheet: Array, measures: Measures) -> bool:
    if measures.texture_contrast < MOST_CONTRAST:
        return False
    # The usual mask would hide many of the dots as lashes or glints.
    clear = rubber_sheet(eye, between_lids(eye) & eye.in_frame)
    texture = texture_of(sheet, clear)
    depths, shown = np.abs(cv2.GaussianBlur(texture, (0, 0), 0.8))[PRINTED_ROWS], clear[PRINTED_ROWS] > 0.9
    sectors = zip(np.hsplit(depths, SECTORS), np.hsplit(shown, SECTORS), strict=True)
    contrasts = [depth[seen].mean() for depth, seen in sectors if seen.mean() > 0.5]
    # A print goes all round, and lashes don't.
    bold = contrasts and np.percentile(contrasts, 30) > MOST_CONTRAST * max(measures.pupil_contrast, 1)
    return bool(bold and depths[shown].mean() > TWO_TONED * np.sqrt((depths[shown] ** 2).mean()))
