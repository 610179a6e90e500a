"""The minutiae of an ANSI/NIST-ITL type-9 record."""

from biomux.media.records import positions
from biomux.media.records.contents import LeftOut, View, damaged
from biomux.media.records.minutiae import (
    ANSI_STEPS,
    BIFURCATION,
    ENDING,
    OTHER,
    Frame,
    Minutia,
    minutiae_view,
)
from biomux.media.records.nist_fields import Fields
from biomux.media.records.pictures import dpi_of

_STANDARD_POSITION, _STANDARD_MINUTIAE = 6, 12
_WIDTH, _HEIGHT, _UNIT, _ACROSS, _DOWN, _INCITS_POSITION, _INCITS_MINUTIAE = 128, 129, 130, 131, 132, 134, 137
_KINDS = {b"A": ENDING, b"B": BIFURCATION}
_UNITS_A_CM = 1000
_MARGIN = 200
_SUREST, _LEAST_SURE = 2, 63


def type_9_view(fields: Fields) -> View:
    if fields[_INCITS_MINUTIAE]:
        return _incits_view(fields)
    if fields[_STANDARD_MINUTIAE]:
        return _standard_view(fields)
    raise LeftOut("it has minutiae in neither the standard fields nor those of INCITS 378")


def _incits_view(fields: Fields) -> View:
    minutiae = []
    for row in fields.rows(_INCITS_MINUTIAE, least_items=6):
        x, y, angle, kind, quality = (fields.parsed(_INCITS_MINUTIAE, item) for item in row[1:6])
        minutiae.append(Minutia(x, y, angle / ANSI_STEPS, kind, quality))
    if not (dpi := dpi_of(*map(fields.number, (_UNIT, _ACROSS, _DOWN)))):
        raise LeftOut("its minutiae have no resolution")
    frame = Frame(fields.number(_WIDTH), fields.number(_HEIGHT), round(dpi / 2.54), round(dpi / 2.54))
    return minutiae_view(fields.position(_INCITS_POSITION), frame, minutiae)


def _standard_view(fields: Fields) -> View:
    """Places are hundredths of a millimetre from the bottom left. Angles point the other way than ISO's."""
    position = fields.position(_STANDARD_POSITION)
    positions.finger(position)  # a palm's minutiae have more digits
    upward = [_standard_minutia(fields, row) for row in fields.rows(_STANDARD_MINUTIAE, least_items=2)]
    width = max((each.x for each in upward), default=0) + _MARGIN
    height = max((each.y for each in upward), default=0) + _MARGIN
    minutiae = [each._replace(y=height - each.y) for each in upward]
    return minutiae_view(position, Frame(width, height, _UNITS_A_CM, _UNITS_A_CM), minutiae)


def _standard_minutia(fields: Fields, row: list[bytes]) -> Minutia:
    _, place, rating, kind, *_ = *row, b"", b""
    if len(place) != len("XXXXYYYYTTT"):
        raise damaged("a minutia in field 9.012 doesn't have 11 digits")
    x, y, degrees, doubt = (
        fields.parsed(_STANDARD_MINUTIAE, digits)
        for digits in (place[:4], place[4:8], place[8:], rating or b"0")
    )
    rated = _SUREST <= doubt <= _LEAST_SURE
    quality = round(100 - 99 * (doubt - _SUREST) / (_LEAST_SURE - _SUREST)) if rated else 0
    return Minutia(x, y, (degrees + 180) % 360 / 360, _KINDS.get(kind, OTHER), quality)
