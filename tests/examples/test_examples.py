"""Runs each example as its user would."""

import os
import shutil
import subprocess
import sys

import av
import PIL.Image

from biomux_client import sources
from tests import shared
from tests.admin_cli import new_key
from tests.harness import biomux, drawn, people

EXAMPLES = shared.ROOT / "examples"


def run(server, *command, key=None, **variables):
    variables |= {"BIOMUX_SERVER": server.address, "BIOMUX_API_KEY": key or server.key}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def clip(name):
    return shared.captures(f"video/grid/{name}.mpg")


def write_film(path, *clips):
    """Five frames a second, with an empty doorway after each clip."""
    with av.open(path, "w") as film:
        track = film.add_stream("mjpeg", 5, width=360, height=288, pix_fmt="yuvj420p", bit_rate=2_000_000)
        for each in clips:
            with av.open(each) as source:
                pictures = [frame.to_image() for frame in source.decode(video=0)][::5]
            for picture in pictures + [PIL.Image.new("RGB", (360, 288), "grey")] * 15:
                film.mux(track.encode(av.VideoFrame.from_image(picture)))
        film.mux(track.encode())


def test_the_door_opens_for_one_of_a_hundred_staff_and_not_for_a_stranger(
    models, server, client, gallery, tmp_path
):
    (photos := tmp_path / "photos").mkdir()
    for number, files in enumerate(people("face/lfw")[:110]):  # a few show a crowd, and are refused
        shutil.copy(files[0], photos / f"staff-{number}.jpg")
    (photos / "talker.jpg").write_bytes(next(sources.recording(clip("bbaf2n"), audio=None)).file)
    biomux("import", photos, "--trait", "face", "--gallery", gallery, server=server)
    assert client.get_gallery(gallery).subject_count >= 100
    client.update_gallery(gallery, skip_liveness=False)
    write_film(film := tmp_path / "door.avi", clip("lbax4n"), clip("bbaf3s"))
    key = new_key(server, "sensor", gallery)
    said = run(server, sys.executable, EXAMPLES / "door_camera.py", film, gallery, key=key)
    assert said == ["Stay shut: not staff", "Open for talker"]


def test_applicants_are_paired_by_either_trait_or_both(models, server, client, tmp_path):
    faces, fingers = people("face/lfw", 3), people("fingerprint/crossmatch")
    applications = {f"a{n}": {"face": faces[n][0], "fingerprint": fingers[n][0]} for n in range(5)}
    applications["b0"] = {"face": faces[0][1], "fingerprint": fingers[0][1]}
    applications["b1"] = {"face": EXAMPLES / "applicants.py", "fingerprint": fingers[1][1]}
    applications["b2"] = {"face": faces[2][1]}
    for name, files in applications.items():
        (tmp_path / name).mkdir()
        for trait, file in files.items():
            shutil.copy(file, tmp_path / name / (trait + file.suffix))
    refusal, *pairs = run(server, sys.executable, EXAMPLES / "applicants.py", tmp_path)
    assert refusal.startswith("b1 was not checked by face")
    assert [(line[:9], "face" in line, "fingerprint" in line) for line in pairs] == [
        ("a0 and b0", True, True),
        ("a1 and b1", False, True),
        ("a2 and b2", True, False),
    ]
    assert not any("applicants" in each.name for each in client.list_galleries())


def test_node_enrolls_and_streams_with_the_protos_alone(server, gallery, tmp_path):
    shared.require(
        (EXAMPLES / "node/node_modules").is_dir(), "the example's packages (run .ci/install-tools)"
    )
    for take in range(2):
        (tmp_path / f"{take}.png").write_bytes(drawn(1, take).file)
    script = EXAMPLES / "node/identify.mjs"
    said = run(server, "node", script, "iris", "one", tmp_path / "0.png", tmp_path / "1.png", GALLERY=gallery)
    assert said == ["ENROLL_OUTCOME_ENROLLED one", "OUTCOME_MATCH one"]
