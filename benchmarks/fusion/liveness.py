"""Live faces and printed photographs, one picture a call, of people who were not used for tuning."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from benchmarks import samples
from benchmarks.conditions.condition import half
from biomux.engine.capture.detection import Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.capture.observation import Observation
from biomux.engine.requests import Capture
from biomux.media.images import decode_image
from biomux.sdk import Array, Box, Image

NUAA_TUNING_PEOPLE = ("0002", "0006", "0010", "0014")
TIGHT_CONTEXT = 1.2


def _resaved(rgb: Array, quality: int) -> Array:
    file = io.BytesIO()
    PIL.Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return np.asarray(PIL.Image.open(file))


def _gained(rgb: Array, gains: Sequence[float]) -> Array:
    return np.asarray(np.clip(rgb * np.array(gains, np.float32), 0, 255), np.uint8)


def _grey(rgb: Array) -> Array:
    return Image(Image(rgb).grey).rgb


def _tight(face: Box) -> tuple[slice, slice]:
    side = TIGHT_CONTEXT * np.sqrt(face.width * face.height)
    top, left = (
        int(max(at, 0)) for at in (face.y + (face.height - side) / 2, face.x + (face.width - side) / 2)
    )
    return np.s_[top : top + int(side), left : left + int(side)]


def _on_black(rgb: Array, face: Box) -> Array:
    padded = np.zeros_like(rgb)
    padded[_tight(face)] = rgb[_tight(face)]
    return padded


ALTERATIONS: dict[str, Callable[[Array, Box], Array]] = {
    "unaltered": lambda rgb, _: rgb,
    "re-saved": lambda rgb, _: _resaved(rgb, 50),
    "half size": lambda rgb, _: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "brighter": lambda rgb, _: _gained(rgb, [1.25] * 3),
    "darker": lambda rgb, _: _gained(rgb, [0.7] * 3),
    "warm light": lambda rgb, _: _gained(rgb, [1.15, 1, 0.8]),
    "orange light": lambda rgb, _: _gained(rgb, [1.3, 0.9, 0.45]),
    "pink light": lambda rgb, _: _gained(rgb, [1.2, 0.8, 1.2]),
    "grey": lambda rgb, _: _grey(rgb),
    "tinted grey": lambda rgb, _: _resaved(_gained(_grey(rgb), [1.2, 0.8, 1.25]), 75),
    "tight crop": lambda rgb, face: np.ascontiguousarray(rgb[_tight(face)]),
    "tight crop on black": _on_black,
}


def _observed(rgb: Array) -> Observation:
    (detections,) = Detector(samples.pipeline()).detect(Capture("face", Image(rgb)))
    return observe(samples.pipeline(), detections.most_prominent(), check_liveness=True)[0]


def _verdict(file: Path, alteration: str) -> str:
    rgb = decode_image(file.read_bytes()).rgb
    seen = _observed(rgb)
    if seen.box and alteration != "unaltered":
        seen = _observed(ALTERATIONS[alteration](rgb, seen.box))
    if seen.liveness_odds is None:
        return "unjudged" if seen.unjudged else "refused_by_extractor"
    return "live" if seen.liveness_odds > 0 else "spoof"


def _counts(files: Sequence[Path], alteration: str = "unaltered") -> dict[str, int]:
    verdicts = Counter(_verdict(file, alteration) for file in files)
    return {name: verdicts[name] for name in ("live", "spoof", "unjudged", "refused_by_extractor")}


def _held_out(name: str) -> list[Path]:
    return [path for item in half("face", name) for path in item.files.values()]


def measure() -> dict[str, Any]:
    figures = {name: _counts(_held_out(name)) for name in ("lfw", "vidtimit", "mfr2")}
    with (samples.DATA / "face" / "fairface.csv").open() as file:
        groups = {row["subject"]: row["group"] for row in csv.DictReader(file)}
    crops = _held_out("fairface")
    for group in sorted(set(groups.values())):
        figures[f"fairface, {group}"] = _counts([path for path in crops if groups[path.parent.name] == group])
    for kind in ("live", "print"):
        files = sorted((samples.DATA / "spoof" / "nuaa" / kind).iterdir())
        held_out = [path for path in files if not path.name.startswith(NUAA_TUNING_PEOPLE)]
        figures |= {f"nuaa {kind}, {name}": _counts(held_out, name) for name in ALTERATIONS}
    return figures
