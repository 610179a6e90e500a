"""Assess, on real captures."""

import numpy as np
import pytest

from benchmarks import samples
from benchmarks.conditions.face import fairface_groups
from benchmarks.selfies.coverings import COVERINGS
from benchmarks.selfies.faces import CLOSED_FRAMES, face_in, frames
from biomux.engine.assessment import assess
from biomux.engine.capture.detection import Detector
from biomux.engine.capture.extraction import observe
from biomux.engine.requests import Capture
from biomux.engine.results import Liveness
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.sdk import Audio, Image
from tests import shared
from tests.harness import face_pixels, people

pytestmark = pytest.mark.usefixtures("models")


def assessed(content, trait="face"):
    content = Image(content) if isinstance(content, np.ndarray) else content
    return assess(samples.pipeline(), [Capture(trait, content)])


def rgb(path):
    return decode_image(shared.captures(path).read_bytes()).rgb


def hints(content):
    return {hint.reason for hint in assessed(content)[0].capture.hints}


def test_each_face_has_its_own_quality_and_liveness():
    live, printed = (
        rgb(f"spoof/nuaa/{name}.jpg") for name in ("live/0004_01_06_03_106", "print/0004_01_00_01_196")
    )
    found = sorted(assessed(np.hstack([live, printed]))[:2], key=lambda each: each.capture.box.x)
    assert [each.liveness for each in found] == [Liveness.LIVE, Liveness.SPOOF]
    assert all(each.capture.usable and each.capture.quality > 0.3 for each in found)
    assert {"sharpness", "eyes_closed", "mouth_covered"} <= found[0].capture.measures.keys()


def test_a_face_that_cannot_be_judged_keeps_its_quality():
    (found,) = assessed(Image(face_pixels(0)).grey)
    assert found.liveness is Liveness.NOT_CHECKED and found.capture.usable and found.capture.quality > 0.3
    assert "LIVENESS_NEEDS_COLOUR" in [hint.reason for hint in found.capture.hints]


def test_closed_eyes_are_told_from_open_ones():
    shared.captures("video/grid")
    film = list(frames("brbk7n"))
    closed = [at for at in range(12, 32) if "EYES_CLOSED" in hints(film[at])]
    assert set(CLOSED_FRAMES["brbk7n"]) <= set(closed) <= set(range(19, 25))


def test_real_masks_are_told_from_bare_faces():
    paths = [path for person in people("face/mfr2", 1)[1::4] for path in person]
    covered = {path: "FACE_COVERED" in hints(path.read_bytes()) for path in paths}
    assert np.mean([covered[path] for path in paths if path.name.startswith("mask_")]) >= 0.85
    assert not any(covered[path] for path in paths if path.name.startswith("bare_"))


@pytest.mark.parametrize("covering", COVERINGS)
def test_drawn_coverings_are_told(covering):
    random, faces = np.random.default_rng(7), [face_in("", face_pixels(person)) for person in range(1, 12, 2)]
    drawn = [COVERINGS[covering](face.capture.rgb, face.transform, random) for face in faces]
    assert sum("FACE_COVERED" in hints(rgb) for rgb in drawn) >= 4


def test_false_hints_are_rare_in_every_group():
    shared.captures("face/fairface")
    for group, items in fairface_groups().items():
        faces = [
            face_in(f"fairface/{item.label}", rgb(path)) for item in items[:8] for path in item.files.values()
        ]
        plain = [face for face in faces if face and not face.state]
        extractor = samples.components().extractor("face")
        assert sum(bool(extractor.assess(face.capture, face.template).hints) for face in plain) <= 1, group


def test_recognition_does_not_pay_for_the_closer_look(monkeypatch):
    extractor, calls = samples.components().extractor("face"), []
    monkeypatch.setattr(extractor, "assess", lambda *_: calls.append("assess"))
    (found,) = Detector(samples.pipeline()).detect(Capture("face", Image(face_pixels(0))))
    (seen,) = observe(samples.pipeline(), found.most_prominent(), check_liveness=True)
    assert not calls and "eyes_closed" not in seen.report.measures
    assessed(face_pixels(0))
    assert calls


def test_a_long_recording_is_one_assessment_as_a_file_or_as_samples():
    files = people("voice/librispeech", 8)[0][:3]
    speech = np.concatenate([decode_audio(path.read_bytes()).samples for path in files])
    (short,), (long,) = assessed(files[0].read_bytes(), "voice"), assessed(Audio(speech, 16000), "voice")
    assert short.capture.usable and long.liveness is Liveness.NOT_CHECKED
    assert long.capture.measures["speech_seconds"] > 2 * short.capture.measures["speech_seconds"]


@pytest.mark.parametrize(
    ("trait", "content"),
    [
        ("face", b"not a picture"),
        ("face", np.zeros((200, 200), np.uint8)),
        ("iris", np.zeros((200, 200), np.uint8)),
        ("voice", Audio(np.zeros(0, np.float32), 16000)),
        ("voice", Audio(np.zeros(32000, np.float32), 16000)),
        ("record", b"not a record"),
    ],
)
def test_a_useless_capture_gets_one_answer_with_its_reason(trait, content):
    (found,) = assessed(content, trait)
    assert not found.capture.usable and found.capture.hints and found.liveness is Liveness.NOT_CHECKED
