"""The fingerprint sets, and the inked cards as small, noisy and dirty scanners would give them."""

from functools import partial

import cv2

from benchmarks import samples
from benchmarks.conditions import sensor_dirt
from benchmarks.conditions.condition import Alteration, Condition, half, unaltered
from benchmarks.conditions.fingerprint_alterations import (
    as_record,
    at_resolution,
    faded,
    fingertip,
    last_user,
    left_behind,
    on_platen,
    scanned,
    striped_cloth,
    window,
    with_residue,
)
from benchmarks.degrading import gaussian_noise

CARDS = "minex"
_CLEAR_CARD, _LIVE_SCAN = "minex/013-05/s1_1.jpg", "crossmatch/012-3/2.png"
_DIRT = ("dust", "scratches", "hairs", "pixel noise", "row and column noise", "dead pixels", "watermark")


def conditions() -> list[Condition]:
    cards = half("fingerprint", CARDS)
    live = [item for name in ("crossmatch", "fvc2004-db1") for item in half("fingerprint", name)]
    return [
        *(Condition(name, half("fingerprint", name)) for name in samples.SETS["fingerprint"]),
        Condition(CARDS, cards),
        Condition(f"{CARDS}, like fingers", cards, same_position=True),
        *(
            Condition(name, cards, alter, in_short_form=name == "residue of 25%")
            for name, alter in alterations().items()
        ),
        # Here every capture should be refused, and every owner missed.
        *(
            Condition(
                f"empty {shade} platen, {share:.0%} left",
                live,
                scanned(partial(left_behind, strength=share, platen=grey)),
            )
            for shade, grey in (("light", 240), ("dark", 20))
            for share in (0.2, 0.3)
        ),
    ]


def alterations() -> dict[str, Alteration]:
    return {
        "stated dpi": scanned(lambda grey, _: grey),
        **{f"residue of {share:.0%}": _residue(share) for share in (0.1, 0.25, 0.5, 0.75)},
        **{f"live scan's residue of {share:.0%}": _residue(share, _LIVE_SCAN) for share in (0.2, 0.4)},
        **{f"{side} mm sensor": _small(side) for side in (6, 8, 10, 12)},
        "fingertips": scanned(fingertip),
        **{f"noise of {sigma} levels": _noisy(sigma) for sigma in (25, 50)},
        "faint": scanned(lambda grey, random: faded(grey, random, 0.4)),
        "blurred": scanned(lambda grey, _: cv2.GaussianBlur(grey, (0, 0), 1.8)),
        "250 dpi": scanned(lambda grey, _: at_resolution(grey, 250), 250),
        "dpi stated too low": scanned(lambda grey, _: grey, 350),
        "dpi stated too high": scanned(lambda grey, _: grey, 750),
        "dpi stated far too high": scanned(lambda grey, _: grey, 950),
        "jpeg blocks": scanned(lambda grey, _: sensor_dirt.jpeg_blocks(grey, 2)),
        "striped cloth": scanned(striped_cloth, None),
        **{f"{kind} x{strength}": _dirty(kind, strength) for kind in _DIRT for strength in (1, 3)},
        "records": as_record(unaltered),
        "records from a 10 mm sensor": as_record(_small(10)),
        "records of noisy prints": as_record(_noisy(50)),
        "records with dpi stated too high": as_record(scanned(lambda grey, _: grey, 750)),
        "records with dpi stated far too high": as_record(scanned(lambda grey, _: grey, 950)),
    }


def _residue(strength: float, left_by: str = _CLEAR_CARD) -> Alteration:
    return scanned(lambda grey, random: with_residue(on_platen(grey, random), last_user(left_by), strength))


def _small(millimetres: float) -> Alteration:
    return scanned(lambda grey, random: window(grey, random, millimetres))


def _noisy(sigma: float) -> Alteration:
    return scanned(lambda grey, random: gaussian_noise(grey, random, sigma))


def _dirty(kind: str, strength: float) -> Alteration:
    return scanned(lambda grey, random: sensor_dirt.KINDS[kind](on_platen(grey, random), strength))
