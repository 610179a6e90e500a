"""Tells when a camera's picture last changed, and when it has frozen."""

import math
import zlib
from collections import deque
from typing import Any

import numpy as np
from av.video.reformatter import VideoReformatter

from biomux_client.media.pictures import Picture

FROZEN_SECONDS = 8.0
LOOK_EVERY_SECONDS = 0.07
COLUMNS, ROWS = 64, 36
"""The mean of a block is free of the sensor's grain, and of the encoder's."""
CHANGED_LEVELS = 8
CHANGED_BLOCKS = 4
FEATURELESS_LEVELS = 16
REMEMBERED_PICTURES = 4096
STUCK_LOOP_PICTURES = 24
"""A camera that is stuck goes round a few buffers. A longer loop is a film, as someone plays to try things out."""


class Scene:
    """A live picture has grain, so it never comes twice. A frozen one does, even if it is encoded anew."""

    def __init__(self) -> None:
        self.changed_at = -math.inf
        self.repeated_seconds = 0.0
        self._shrink = VideoReformatter()
        self._reference: Any = None
        self._looked_at = self._new_at = -math.inf
        self._checksums: deque[int] = deque(maxlen=REMEMBERED_PICTURES)
        self._recent = deque[int](maxlen=STUCK_LOOP_PICTURES)
        self._shown_again = 0

    def reconnected(self) -> None:
        """What changed meanwhile doesn't count: the camera may have frozen since."""
        self._reference = None

    def look_at(self, picture: Picture) -> bool:
        """False if the camera has gone back to an earlier picture, which is then not to be used."""
        checksum = zlib.crc32(picture.frame.planes[0])
        is_new = checksum not in self._checksums
        if checksum not in self._recent:
            self._recent.append(checksum)
            self._shown_again = 0 if is_new else self._shown_again + 1
            is_new |= self._shown_again > STUCK_LOOP_PICTURES
        # An unlit room is encoded without its grain.
        if is_new or np.ptp(self._blocks(picture)) < FEATURELESS_LEVELS:
            self._checksums.append(checksum)
            self._new_at = picture.time
        self.repeated_seconds = picture.time - self._new_at
        newest = checksum == self._checksums[-1]
        if newest and picture.time - self._looked_at >= LOOK_EVERY_SECONDS:
            self._look_for_change(picture)
        return newest

    def _look_for_change(self, picture: Picture) -> None:
        self._looked_at, blocks = picture.time, self._blocks(picture)
        if self._reference is None:
            self._reference = blocks
        elif np.count_nonzero(abs(blocks - self._reference) > CHANGED_LEVELS) >= CHANGED_BLOCKS:
            self._reference, self.changed_at = blocks, picture.time

    def _blocks(self, picture: Picture) -> Any:
        small = self._shrink.reformat(picture.frame, COLUMNS, ROWS, "gray", interpolation="AREA")
        return small.to_ndarray().astype(np.int16)
