"""Repeated line tracking: how often walks along dark lines visit each pixel."""

import numpy as np
from numba import njit
from pydantic import PositiveInt

from biomux.sdk import Array, State, Step, show
from biomux_plugins.common.skin import blur

_ALONG, _ACROSS = 0.5, 0.25  # the chances that a step is held to the walk's own way along, or across


class LineTracking(Step):
    """The locus space of a region with dark lines, as the root of each pixel's visits."""

    name = "line-tracking"
    walks: PositiveInt = 3000
    half_width: PositiveInt = 5
    """How far to each side of a line its banks are read, in pixels."""

    def apply(self, value: Array, state: State) -> Array:
        # The same walks for every capture, so that a capture always gives the same template.
        visits = _visits(value.astype(np.float32), self.walks, self.half_width, np.random.default_rng(0))
        show("locus space", visits)
        return blur(np.sqrt(visits), 1.0)


@njit(cache=True, nogil=True)
def _visits(grey: Array, walks: int, half_width: int, random: np.random.Generator) -> Array:
    rows, columns = grey.shape
    visits, last_walk = np.zeros((rows, columns), np.float32), np.full((rows, columns), -1)
    for walk in range(walks):
        y, x = int(random.random() * rows), int(random.random() * columns)
        way_y, way_x = (1 if random.random() < 0.5 else -1), (1 if random.random() < 0.5 else -1)
        while True:
            last_walk[y, x], draw = walk, random.random()
            deepest, next_y, next_x = 0.0, y, x
            for down in range(-1, 2):
                for across in range(-1, 2):
                    allowed = across == way_x if draw < _ALONG else down == way_y or draw > _ALONG + _ACROSS
                    to_y, to_x = y + down, x + across
                    if (
                        not (allowed and 0 <= to_y < rows and 0 <= to_x < columns)
                        or last_walk[to_y, to_x] == walk
                    ):
                        continue
                    reach = round(half_width * 0.707) if down and across else half_width
                    depth = -2.0 * grey[to_y, to_x]
                    for side in (-reach, reach):
                        bank_y, bank_x = to_y + side * across, to_x - side * down
                        depth += grey[min(max(bank_y, 0), rows - 1), min(max(bank_x, 0), columns - 1)]
                    if depth > deepest:
                        deepest, next_y, next_x = depth, to_y, to_x
            if deepest <= 0:
                break
            y, x = next_y, next_x
            visits[y, x] += 1
    return visits
