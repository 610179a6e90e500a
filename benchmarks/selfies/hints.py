"""How often Assess reports closed eyes and coverings, rightly and wrongly, on held-out people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.conditions.face import fairface_groups
from benchmarks.selfies.coverings import COVERINGS
from benchmarks.selfies.faces import Face, blinks, face_in, photographs
from biomux_plugins.face.visibility import EYES_CLOSED, FACE_COVERED

RIGHT_FOR = {EYES_CLOSED: ("closed eyes",), FACE_COVERED: ("mask", "sunglasses", "covered")}


def measure() -> dict[str, Any]:
    fairface, lfw, vidtimit, masks = (
        photographs(name, fitting=False) for name in ("fairface", "lfw", "vidtimit", "mfr2")
    )
    groups = {name: {item.subject for item in items} for name, items in fairface_groups().items()}
    sets = {
        f"FairFace, {name}": [f for f in fairface if f.person in people] for name, people in groups.items()
    }
    sets |= {"FairFace": fairface, "LFW": lfw, "VidTIMIT": vidtimit}
    sets |= {f"MFR2, {state or 'bare'}": [f for f in masks if f.state == state] for state in ("mask", "")}
    closed, opened = blinks(fitting=False)
    sets |= {"GRID, closed": [face._replace(state="closed eyes") for face in closed], "GRID, open": opened}
    random = np.random.default_rng(1)
    for name, covering in COVERINGS.items():
        drawn = (face_in(face.name, covering(face.capture.rgb, face.transform, random)) for face in lfw[::12])
        sets[f"LFW, drawn {name}"] = [face._replace(state="covered") for face in drawn if face]
    return {name: _counts(faces) for name, faces in sets.items()}


def _counts(faces: Sequence[Face]) -> str:
    extractor = samples.components().extractor("face")
    hinted = [
        (hint, face.state)
        for face in faces
        if (found := extractor.assess(face.capture, face.template))
        for hint in found.hints
    ]
    counts = [f"{len(faces)} faces"]
    for hint, states in RIGHT_FOR.items():
        right = [state in states for given, state in hinted if given == hint]
        counts.append(f"{hint.reason} {sum(right)} right and {right.count(False)} wrong")
    return ", ".join(counts)
