"""What Prometheus sees: traffic, the live error rates, drift, and curves that tighten."""

import itertools
import urllib.request

import numpy as np
import pytest

from biomux.serving.subprocess_server import running_server
from biomux_client import captures
from tests.harness import (
    biomux,
    drawn,
    eventually,
    face,
    face_pixels,
    metrics,
    outcome,
    people,
    refused,
    wait_for_metric,
)
from tests.shared import MODELS

FACE_IMPOSTORS = {"gallery": "g", "trait": "face", "kind": "impostor"}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("watched"), models_dir=MODELS, watch_seconds=0.2) as running:
        yield running


@pytest.fixture
def calls(watched, request):
    with watched.client() as client:
        client.create_gallery("g", skip_liveness=True, skip_lockout=True)
        yield client
        client.delete_gallery("g", force=True)
        eventually(lambda: not metrics(watched, "biomux_trials", gallery="g"))


def test_traffic_is_counted_and_no_label_holds_a_subject(watched, calls):
    calls.enroll("secret-name", drawn(1), gallery="g")
    calls.verify("secret-name", drawn(1, 1), gallery="g")
    calls.verify("secret-name", captures.file("iris", b"?"), gallery="g")
    with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
        calls.verify("secret-other", drawn(1), gallery="g")
    assert metrics(watched, "biomux_rpc_seconds_count", rpc="Verify", code="OK") == [2]
    assert metrics(watched, "biomux_rpc_seconds_count", rpc="Verify", code="NOT_FOUND") == [1]
    assert metrics(watched, "biomux_decisions_total", operation="verify") == [1, 1]
    assert metrics(watched, "biomux_unusable_captures_total", trait="iris", reason="UNDECODABLE") == [1]
    assert metrics(watched, "biomux_gallery_subjects", gallery="g") == [1]
    for stage in ("decode", "extract:iris", "compare", "fuse", "store"):
        assert metrics(watched, "biomux_stage_seconds_sum", stage=stage)[0] > 0
    with urllib.request.urlopen(watched.metrics) as response:
        page = response.read()
    assert b"secret" not in page
    assert b"# TYPE biomux_eer gauge" in page and not metrics(watched, "biomux_eer")


def hard_folder(folder):
    """Six subjects with two captures each. One subject's are two different people's, so the EER is not 0."""
    subjects = {f"s{person}": [face(person, 0), face(person if person else 40, 1)] for person in range(6)}
    for name, takes in subjects.items():
        (folder / name).mkdir()
        for take, capture in enumerate(takes):
            (folder / name / f"{take}.jpg").write_bytes(capture.file)
    return [(name, take, capture) for name, takes in subjects.items() for take, capture in enumerate(takes)]


def test_the_live_eer_equals_that_of_eval_on_the_same_trials(watched, calls, models, tmp_path):
    files = hard_folder(tmp_path)
    for name, take, capture in files:
        calls.enroll(f"{name}-{take}", capture, gallery="g")
    for (claimed, take, _), (name, _, probe) in itertools.combinations(files, 2):
        token = calls.verify(f"{claimed}-{take}", probe, gallery="g", want_feedback_token=True).feedback_token
        calls.feedback(
            token, f"{claimed}-{take}" if name != claimed else None
        )  # a wrong label, corrected next
        calls.feedback(token, f"{claimed}-{take}" if name == claimed else None)
    labels = {"gallery": "g", "trait": "fused", "source": "feedback"}
    eventually(lambda: metrics(watched, "biomux_trials", **labels) == [6, 60])
    expected = biomux("eval", tmp_path, "--trait", "face", "--json").json
    assert expected["eer"] > 0
    assert metrics(watched, "biomux_eer", **labels) == [pytest.approx(expected["eer"])]
    assert metrics(watched, "biomux_fnmr", score="4", **labels) == [expected["at_score"]["4"]["fnmr"]]
    assert metrics(watched, "biomux_fmr", score="2", **labels) == [expected["at_score"]["2"]["fmr"]]
    oldest, newest = metrics(watched, "biomux_trial_age_seconds", **labels)
    assert 0 < newest < oldest < 600
    calls.delete_subject("s0-0", gallery="g")
    assert eventually(lambda: metrics(watched, "biomux_trials", **labels) == [5, 50])


def test_feedback_on_a_search_scores_the_true_subject_and_a_sample_of_others(calls):
    for person in range(4):
        calls.enroll(f"p{person}", drawn(person), gallery="g")
    assert not calls.identify(drawn(1, 1), gallery="g").feedback_token
    token = calls.identify(drawn(1, 1), gallery="g", want_feedback_token=True).feedback_token
    known, stranger = calls.feedback(token, "p1"), calls.feedback(token, None)
    assert (known.genuine_trials, known.impostor_trials) == (1, 3)
    assert (stranger.genuine_trials, stranger.impostor_trials) == (0, 4)
    for forged in (b"", token[:-1], token[:30] + bytes([token[30] ^ 1]) + token[31:]):
        with refused("INVALID_ARGUMENT", "BAD_TOKEN"):
            calls.feedback(forged, "p1")


def test_subjects_with_several_captures_give_trials_without_labels(watched, calls):
    for person in range(3):
        calls.enroll(f"p{person}", drawn(person), drawn(person, 1), gallery="g")
    labels = {"gallery": "g", "trait": "iris", "source": "gallery"}
    eventually(lambda: metrics(watched, "biomux_trials", **labels) == [3, 12])
    assert metrics(watched, "biomux_eer", **labels) == [0]


def test_drift_needs_no_labels(watched, calls, models):
    calls.enroll("p", face(0), gallery="g")

    def drift_after(count, person):
        for search in range(count):
            calls.identify(face(person, 1 + search % 2), gallery="g")
        return metrics(watched, "biomux_score_drift", gallery="g", trait="face")

    assert drift_after(400, 0) == [0]
    assert drift_after(100, 5) == [0.5]


def masked(person, take=0):
    """Everyone behind the same mask, which the shipped curve knows nothing of."""
    pixels = face_pixels(person, take).copy()
    pixels[128:195, 85:165] = face_pixels(300)[128:195, 85:165]
    return captures.frame("face", pixels, "rgb")


def test_a_curve_too_lenient_for_the_population_is_tightened_and_only_calibrate_loosens_it(
    watched, calls, models
):
    def strangers():
        found = [
            calls.identify(masked(person), gallery="g", false_positive_rate=0.1) for person in range(200, 260)
        ]
        return np.mean([outcome(each).startswith("MATCH") for each in found]), found[0].calibration.name

    def score_of_a_stranger():
        """At a rate that it can't reach, so that the gallery's cohort leaves it as it is."""
        return calls.verify("p0", masked(200), gallery="g", false_match_rate=1e-20).score

    for person in range(120):
        calls.enroll(f"p{person}", masked(person), gallery="g")
    wait_for_metric(watched, "biomux_trials", lambda count: count > 6000, **FACE_IMPOSTORS)
    rate, curve = strangers()
    assert curve == "face-edgeface-xs-2-tightened" and rate <= 0.2
    for person in range(100, 120):
        calls.delete_subject(f"p{person}", gallery="g")
    for person in range(25, 100):  # too few are left for the monitor to judge by
        calls.delete_subject(f"p{person}", gallery="g")
    assert strangers()[1] == "face-edgeface-xs-2-tightened"
    tightened = score_of_a_stranger()
    wait_for_metric(watched, "biomux_trials", lambda count: count < 400, **FACE_IMPOSTORS)
    assert biomux("calibrate", "--reset", "--trait", "face", "--gallery", "g", server=watched).status == 0
    assert strangers()[1] == "face-edgeface-xs-2" and score_of_a_stranger() > 1.2 * tightened


def test_duplicate_enrollments_do_not_tighten_a_sound_curve(watched, calls, models):
    for person, take in itertools.product(range(60), range(3)):
        calls.enroll(f"p{person}-{take}", face(person, take), gallery="g")
    for copy in range(30):
        calls.enroll(
            f"again-{copy}", captures.file("face", people("face/vidtimit")[0][copy % 8]), gallery="g"
        )
    wait_for_metric(watched, "biomux_trials", lambda count: count > 19000, **FACE_IMPOSTORS)
    assert calls.identify(face(99), gallery="g").calibration.name == "face-edgeface-xs-2"
