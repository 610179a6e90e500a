"""A print as it is compared and stored: in pixels at 500 dpi, from the corner of the print's box."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates

from biomux.sdk import Array
from biomux_plugins.fingerprint.extraction.minutiae import Minutiae

CELL = 14.0
"""Pixels between the samples of a print's field."""
_KNOWN_RADIUS = 36.0
_GUESSED_CLARITY = 0.6


@dataclass(frozen=True)
class Print:
    minutiae: Minutiae
    flow: Array
    """By cell: twice the ridges' direction as the angle, their clarity as the length; 0 outside the print."""
    spacing: Array
    """By cell, the distance between ridges as a share of `period`; 0 if unknown."""
    period: float
    """The usual distance between ridges; 0 if unknown."""
    true_scale: bool
    """False if the dpi was estimated, which makes every print's ridges equally far apart."""
    corner: complex
    """Where the box lies in the capture."""
    extent: complex
    """The capture's width and height."""
    depth: float = 0.0
    """Of the clearest ridges, in grey levels; 0 if unknown."""

    def zoomed(self, zoom: float) -> "Print":
        """The print as it would be at another resolution."""
        centres = _cell_centres(*(round(side * zoom) for side in self.flow.shape)) / zoom
        return replace(
            self,
            minutiae=self.minutiae._replace(places=self.minutiae.places * zoom),
            flow=field_at(self.flow, centres),
            spacing=field_at(self.spacing, centres, "nearest"),
            period=self.period * zoom,
            corner=self.corner * zoom,
            extent=self.extent * zoom,
        )


def print_of_minutiae(minutiae: Minutiae, extent: complex) -> Print:
    """A print known by its minutiae alone. Their directions give the flow, and their spread the outline."""
    places = minutiae.places
    corner = complex(places.real.min(), places.imag.min()) - (1 + 1j) * _KNOWN_RADIUS
    places = places - corner
    centres = _cell_centres(
        *(int((side.max() + _KNOWN_RADIUS) / CELL) for side in (places.imag, places.real))
    )
    distances = np.abs(centres[..., None] - places)
    weights = minutiae.reliabilities / (distances**2 + CELL**2) ** 2.5
    flow = (weights * np.exp(2j * minutiae.angles)).sum(axis=-1) / weights.sum(axis=-1)
    known = np.exp(-((distances / _KNOWN_RADIUS) ** 2)).sum(axis=-1)
    flow *= np.where(known > 0.3, np.minimum(known, 1) * _GUESSED_CLARITY, 0)
    return Print(minutiae._replace(places=places), flow, np.zeros(flow.shape), 0.0, True, corner, extent)


def _cell_centres(rows: int, columns: int) -> Array:
    centres: Array = (np.arange(columns) + 0.5 + 1j * (np.arange(rows)[:, None] + 0.5)) * CELL
    return centres


def field_at(field: Array, places: Array, mode: str = "grid-constant") -> Array:
    """Interpolates a map by cell at places in pixels. By default it is 0 beyond its edges."""
    values: Array = map_coordinates(
        field, [places.imag / CELL - 0.5, places.real / CELL - 0.5], order=1, mode=mode
    )
    return values
