"""Brings a cropped knuckle to one size."""

from biomux.sdk import Array
from biomux_plugins.common.skin import landscape, resized

REGION_SIZE = (208, 96)
_RIM = 0.01  # of the height: cropping tools leave a dark line there


def knuckle_region(grey: Array) -> Array:
    """REGION_SIZE pixels, with the finger lying across."""
    grey = landscape(grey)
    rim = max(round(_RIM * len(grey)), 1)
    return resized(grey[rim:-rim, rim:-rim], REGION_SIZE)
