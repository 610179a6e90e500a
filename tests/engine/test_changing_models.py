"""From one face model to the next, while the gallery serves."""

import shutil

from biomux.serving.subprocess_server import running_server
from tests.admin_cli import cli
from tests.harness import calibrate_faces, decisions, face, outcome, refused


def test_both_spaces_serve_until_everyone_has_enrolled_again(tmp_path, models):
    folder, newer = (
        tmp_path / "data",
        shutil.copytree(models, tmp_path / "newer", copy_function=shutil.copyfile),
    )
    with (newer / "edgeface_xs.onnx").open("ab") as model:
        model.write(b"\x32\x01x")  # a doc_string: the same network, another file, so another space

    def serving(**settings):
        return running_server(folder, plugins="face fusion", **settings)

    def outdated():
        return [each["id"] for each in cli(folder, "list", "--outdated", "--json").json["subjects"]]

    with serving(models_dir=models) as server, server.client() as client:
        client.update_gallery("default", skip_liveness=True)
        client.enroll("a", face(0))
        client.enroll("b", face(1))
        before = client.verify("a", face(0, 1)).score
        assert outdated() == []

    calibrate_faces(folder, newer, tmp_path / "strangers")
    with serving(models_dir=newer) as server, server.client() as client:
        client.enroll("c", face(2))
        assert outdated() == ["a", "b"] == cli(folder, "dedupe", "--json").json["unchecked"]
        assert outcome(client.identify(face(2, 1))) == "MATCH c"
        assert outcome(client.identify(face(0, 1))) == "UNUSABLE SPACE_CHANGED"
        with refused("FAILED_PRECONDITION", "SPACE_CHANGED"):
            client.enroll("a again", face(0, 1), unless_known=True)

    with serving(models_dir=newer, previous_models_dir=models) as server, server.client() as client:
        found = [outcome(client.identify(face(person, 1))) for person in range(4)]
        assert found == ["MATCH a", "MATCH b", "MATCH c", "NO_MATCH"]
        decision = client.verify("a", face(0, 1), want_feedback_token=True, explain=True)
        assert (
            abs(decision.score - before) < 1e-3 and client.feedback(decision.feedback_token, "a") is not None
        )
        assert decisions(client.stream_identify([face(1, 1), face(1, 2)], every_frame=True)) == ["MATCH b"]
        assert outcome(client.enroll("a again", face(0, 1), unless_known=True)) == "ALREADY_KNOWN a"
        assert outcome(client.enroll("a", face(3))) == "UNUSABLE CAPTURES_DISAGREE"
        assert outcome(client.enroll("a", face(0, 2))) == "ENROLLED a"
        assert outdated() == ["b"] and len(client.get_subject("a").templates) == 1
        client.enroll("b", face(1))
        assert outdated() == [] and outcome(client.identify(face(1, 1))) == "MATCH b"
