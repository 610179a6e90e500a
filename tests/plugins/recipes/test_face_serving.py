"""The two face recipes, trained in quick form and served to the gRPC client."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import soxr

from benchmarks.degrading import video_frame
from benchmarks.papers.common.faces import faces_with_irises
from benchmarks.papers.common.talking import BLINKING, STARING
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.sdk import Slot
from biomux.serving.subprocess_server import running_server
from biomux_client import captures, sources
from biomux_client.v1.decisions_pb2 import Liveness
from biomux_plugins.recipes.parts.regions.shapes.labels import read_landmarks
from biomux_plugins.recipes.parts.regions.shapes.points import EYES
from tests.harness import biomux, decisions, face, outcome, people, refused
from tests.shared import captures as sample

UNSEEN = range(5)
LAX = {"false_positive_rate": 0.05}


def linked(root, subjects):
    for name, files in subjects.items():
        (root / name).mkdir(parents=True)
        for file in files:
            (root / name / file.name).symlink_to(file)
    return root


def trained(recipe, folders, root, *options):
    data = [f"--data={name}={linked(root / name, subjects)}" for name, subjects in folders.items()]
    printed = biomux("train", recipe, *data, "--out", root / "bundle", "--quick", *options, OMP_NUM_THREADS=1)
    assert printed.status == 0, printed.err
    return root / "bundle"


def talker(person):
    return people("face/vidtimit")[person], people("voice/librispeech", 8)[person]


def clip(name):
    return sample(f"video/grid/{name}.mpg")


def talking(person, take, *, shaken=False):
    """A still as 10 frames a second, with speech in chunks."""
    picture, speech = (files[take].read_bytes() for files in talker(person))
    pixels, sound, random = decode_image(picture).rgb, decode_audio(speech), np.random.default_rng(0)
    for at, chunk in enumerate(np.array_split(soxr.resample(sound.samples, sound.rate, 48_000), 40)):
        frame = video_frame(pixels, random) if shaken else pixels
        yield captures.frame("face", frame, "rgb", offset_seconds=at / 10)
        yield captures.audio(chunk.tobytes(), 48_000, "float32", offset_seconds=at / 10)


@pytest.fixture(scope="module")
def bare_server(tmp_path_factory):
    """It has no downloaded model."""
    with running_server(
        tmp_path_factory.mktemp("data"), models_dir=tmp_path_factory.mktemp("models")
    ) as running:
        yield running


@pytest.fixture(scope="module")
def bare(bare_server):
    with bare_server.client() as connected:
        yield connected


@pytest.fixture(scope="module")
def oembas(tmp_path_factory):
    folders = {
        trait: {f"p{person}": talker(person)[at] for person in range(len(UNSEEN) + 1, 16)}
        for at, trait in enumerate(("face", "voice"))
    }
    return trained(
        "oembas", folders, tmp_path_factory.mktemp("oembas"), "--landmarks", sample("face/landmarks.csv")
    )


@pytest.fixture(scope="module")
def talkers(bare, oembas):
    bare.create_gallery("talkers", bundle=str(oembas), skip_liveness=True)
    stream = {"gallery": "talkers", "every_frame": True}
    for person in UNSEEN:
        assert decisions(bare.stream_enroll(f"p{person}", talking(person, 0), **stream)) == [
            f"ENROLLED p{person}"
        ]
    yield stream
    bare.delete_gallery("talkers", force=True)


def test_the_shape_model_and_the_ensemble_are_really_fitted(oembas):
    manifest = json.loads((oembas / "bundle.json").read_text())
    shapes, ensemble = manifest["traits"]["face"][1]["notes"], manifest["fusion"][-1]["notes"]
    assert shapes["landmark_error"] < 0.05 < 0.08 < shapes["error_of_mean_shape"]
    assert ensemble["tuned"] and len(set(ensemble["weights"].values())) > 1


def test_oembas_asks_for_its_landmarks(tmp_path):
    data = [f"--data=face={sample('face/vidtimit')}", f"--data=voice={sample('voice/librispeech')}"]
    printed = biomux("train", "oembas", *data, "--out", tmp_path / "bundle", "--quick")
    assert printed.status == 2 and "--landmarks" in printed.err


def test_oembas_identifies_people_it_never_saw_from_a_stream_without_torch(bare_server, bare, talkers):
    replies = [list(bare.stream_identify(talking(person, -1), **LAX, **talkers))[-1] for person in UNSEEN]
    assert [reply.candidates[0].subject for reply in replies] == [f"p{person}" for person in UNSEEN]
    assert sum(outcome(reply).startswith("MATCH") for reply in replies) >= 4
    assert decisions(bare.stream_identify(talking(len(UNSEEN), 0), **talkers)) == ["NO_MATCH"]
    assert outcome(bare.identify(face(0), gallery="talkers")) == "UNUSABLE TRAIT_MISSING"
    assert "libtorch" not in Path(f"/proc/{bare_server.process.pid}/maps").read_text()


@pytest.mark.parametrize("name", BLINKING + STARING)
def test_a_talker_is_matched_only_after_a_blink(bare, talkers, name):
    list(bare.stream_enroll(name, sources.recording(clip(name)), **talkers))
    *interims, decision = bare.stream_verify(
        name, sources.recording(clip(name)), false_match_rate=0.01, require_blink=True, **talkers
    )
    bare.delete_subject(name, gallery="talkers")
    # The fused match rests on the voice too, which a blink doesn't vouch for.
    expected = (f"MATCH {name}", "NOT_CHECKED") if name in BLINKING else ("SPOOF NO_BLINK", "SPOOF")
    assert (outcome(decision), Liveness.Name(decision.liveness).removeprefix("LIVENESS_")) == expected
    assert [(each.trait, Liveness.Name(each.liveness)) for each in decision.trait_liveness] == [
        ("face", "LIVENESS_LIVE" if name in BLINKING else "LIVENESS_SPOOF"),
        ("voice", "LIVENESS_NOT_CHECKED"),
    ]
    if name == "bbaf2n":  # the eyes first close in frame 43
        assert sum(each.trait == "face" for interim in interims for each in interim.captures) > 43


@pytest.mark.parametrize("shaken", [False, True])
def test_a_still_that_would_match_is_a_spoof_if_a_blink_is_required(bare, talkers, shaken):
    def verify(**options):
        return decisions(
            bare.stream_verify(
                "p0", talking(0, 0, shaken=shaken), false_match_rate=0.01, **options, **talkers
            )
        )

    assert verify() == ["MATCH p0"]
    assert verify(require_blink=True) == ["SPOOF NO_BLINK"]


def test_a_bundles_stream_tells_two_faces_at_one_place_apart(models, client, oembas):
    def cut_from(first, second):
        for start, person in ((0, first), (4, second)):
            for capture in talking(person, -1, shaken=True):
                capture.offset_seconds += start
                yield capture

    client.create_gallery("cuts", bundle=str(oembas), skip_liveness=True)
    stream = {"gallery": "cuts", "every_frame": True}
    list(client.stream_enroll("p0", talking(0, 0), **stream))
    list(client.stream_enroll("p1", talking(1, 0), **stream))
    events = list(client.stream_identify(cut_from(0, 1), continuous=True, **LAX, **stream))
    client.delete_gallery("cuts", force=True)
    assert decisions(events) == ["MATCH p0", "MATCH p1"]


def test_the_command_requires_a_blink(bare_server, talkers):
    arguments = ["stream", clip(STARING[0]), "--gallery", "talkers", "--require-blink", "--json"]
    printed = biomux(*arguments, server=bare_server)
    assert (printed.status, printed.json["outcome"]) == (1, "SPOOF")


def test_a_blink_cannot_be_required_of_the_default_extractor_or_of_a_voice(models, client, gallery):
    client.enroll("p0", face(0), gallery=gallery)
    with refused("INVALID_ARGUMENT", "BLINK_NOT_MEASURED"):
        list(client.stream_identify([face(0, 1)], gallery=gallery, require_blink=True))
    speech = [captures.file("voice", talker(0)[1][0])]
    assert decisions(client.stream_identify(speech, gallery=gallery, require_blink=True)) == [
        "UNUSABLE TRAIT_MISSING"
    ]


@pytest.fixture(scope="module")
def eyed():
    sample("iris/casia-interval")
    return faces_with_irises()


def separately(eyed, person, take):
    item = list(eyed.takes.values())[-1 - person][take]
    return [captures.file(slot.trait, path, position=slot.position) for slot, path in item.files.items()]


def portrait(eyed, person, take):
    """A made-up picture: an enlarged face, with the person's two eyes set into it."""
    file, zoom = talker(person)[0][take], 8
    picture = cv2.resize(
        decode_image(file.read_bytes()).grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC
    )
    centres = zoom * read_landmarks(sample("face/landmarks.csv"))[file.resolve()][EYES].mean(axis=1)
    for side, centre in zip(("right", "left"), centres, strict=True):
        path = list(eyed.takes.values())[-1 - person][take].files[Slot("iris", side)]
        eye = cv2.resize(
            decode_image(path.read_bytes()).grey, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA
        )
        top, left = int(centre.imag) - len(eye) // 2, int(centre.real) - eye.shape[1] // 2
        picture[top : top + len(eye), left : left + eye.shape[1]] = eye
    return captures.file("face", cv2.imencode(".jpg", picture)[1].tobytes())


@pytest.fixture(scope="module")
def eyes(bare, eyed, tmp_path_factory):
    """A quick run takes the first 40 people."""
    folders = {name: folder.subjects for name, folder in eyed.folders.items()}
    bundle = trained("bba-elm", folders, tmp_path_factory.mktemp("bba-elm"))
    bare.create_gallery("faces-and-eyes", bundle=str(bundle), skip_liveness=True)
    where = {"gallery": "faces-and-eyes"}
    for person in UNSEEN:
        assert (
            outcome(bare.enroll(f"p{person}", *separately(eyed, person, 0), **where)) == f"ENROLLED p{person}"
        )
    yield where
    bare.delete_gallery("faces-and-eyes", force=True)


def test_bba_elm_identifies_people_it_never_saw(bare, eyed, eyes):
    replies = [bare.identify(*separately(eyed, person, 1), **LAX, **eyes) for person in UNSEEN]
    assert list(map(outcome, replies)) == [f"MATCH p{person}" for person in UNSEEN]
    assert outcome(bare.identify(*separately(eyed, len(UNSEEN), 0), **eyes)) == "NO_MATCH"


def test_left_and_right_are_different_eyes(bare, eyed, eyes):
    picture, left, right = separately(eyed, 0, 1)
    left.position, right.position = "right", "left"
    assert outcome(bare.identify(picture, left, right, **eyes)) == "NO_MATCH"


def test_both_irises_are_cut_from_a_face_that_is_large_enough(bare, eyed, eyes):
    """The faces are not the enrolled ones, so the irises alone decide."""
    replies = [bare.identify(portrait(eyed, person, 1), **LAX, **eyes) for person in UNSEEN]
    assert list(map(outcome, replies)) == [f"MATCH p{person}" for person in UNSEEN]


def test_a_small_face_cannot_stand_in_for_an_iris(bare, eyed, eyes):
    picture, left, _ = separately(eyed, 0, 1)
    for reply in (bare.identify(picture, left, **eyes), bare.enroll("small", picture, **eyes)):
        assert outcome(reply) == "UNUSABLE TOO_SMALL" and "pixels across" in reply.reason
