"""`biomux eval`, `calibrate` and `inspect`."""

import csv
import shutil

import numpy as np
import PIL.Image
import pytest
from scipy.optimize import brentq
from sklearn.metrics import roc_curve, top_k_accuracy_score

from benchmarks import samples
from benchmarks.suite import conditions
from tests.harness import biomux, drawn, people
from tests.shared import captures as sample


def test_face_figures_meet_their_targets_and_equal_scikit_learns(models, tmp_path):
    figures = biomux(
        "eval", sample("face/lfw"), "--trait", "face", "--scores", tmp_path / "s.csv", "--json"
    ).json
    assert figures["fnmr_at_fmr"]["1e-4"] <= 0.015 and figures["failure_to_acquire"] < 0.002
    with (tmp_path / "s.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    assert len(rows) == 2516 * 2515 // 2
    same = np.array([reference[:8] == probe[:8] for reference, probe, _ in rows])
    scores = np.array([float(score or -1) for _, _, score in rows])
    fpr, tpr, _ = roc_curve(same, scores, drop_intermediate=False)
    assert figures["eer"] == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), 0, 1), abs=1e-5)
    assert figures["fnmr_at_fmr"]["1e-4"] == pytest.approx(1 - tpr[fpr <= 1e-4].max(), abs=1e-3)
    names = [rows[0][0], *(row[1] for row in rows[:2515])]
    matrix = np.zeros((2516, 2516))
    matrix[np.triu_indices(2516, 1)] = scores
    _, firsts, owners = np.unique([name[:8] for name in names], return_index=True, return_inverse=True)
    searches, probes = (matrix + matrix.T)[:, firsts], np.setdiff1d(range(2516), firsts)
    assert figures["rank_1"] == pytest.approx(
        top_k_accuracy_score(owners[probes], searches[probes], k=1, labels=range(1247)), abs=1e-3
    )
    strangers = searches[owners % 2 == 1][:, ::2].max(axis=1)
    assert figures["open_set"]["at_stated_rate"]["1e-1"]["fpir"] == pytest.approx(
        np.mean(strangers >= np.log10(6240)), abs=1e-3
    )


def test_the_stated_face_rate_holds_on_people_not_used_to_fit_the_curve(models):
    sample("face")
    # The curve is for the hardest group, so LFW lies below it.
    assert 0.25 <= conditions.run("face:LFW", "pairs")["face: LFW"]["verify"]["score_4"]["ratio"] <= 1


@pytest.fixture(scope="module")
def voices(models):
    return biomux("eval", sample("voice/librispeech"), "--trait", "voice", "--json").json


def test_voice_misses_nobody_at_one_percent_and_counts_only_pairs_across_sittings(voices):
    sittings = [[path.name.partition("_")[0] for path in files] for files in people("voice/librispeech")]
    assert voices["genuine_pairs"] == sum(a != b for names in sittings for a in names for b in names) // 2
    assert voices["fnmr_at_fmr"]["1e-2"] == 0


def test_voice_meets_its_target(voices):
    assert voices["eer"] <= 0.002


@pytest.fixture
def awkward(tmp_path):
    for person, name in enumerate(["=SUM(A1)", '<b>"Zoë", X']):
        (tmp_path / "set" / name).mkdir(parents=True)
        for take in range(2):
            (tmp_path / "set" / name / f"{take}.png").write_bytes(drawn(person, take).file)
    (tmp_path / "set/=SUM(A1)/2.png").write_bytes(b"broken")
    return tmp_path / "set"


def test_names_stay_text_and_an_unusable_capture_counts_against(awkward, tmp_path):
    outputs = ["--scores", tmp_path / "s.csv", "--report", tmp_path / "r.html"]
    figures = biomux("eval", awkward, "--trait", "iris", *outputs, "--json").json
    assert (figures["unusable"], figures["at_score"]["4"]["fnmr"]) == ({"UNDECODABLE": 1}, 0.5)
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert all(
        (awkward / row[side]).exists() and row[side][0] != "="
        for row in rows
        for side in ("reference", "probe")
    )
    assert (len(rows), [row["score"] for row in rows].count("")) == (10, 4)
    page = (tmp_path / "r.html").read_text()
    assert page.count("<svg") == 4 and "<b>" not in page and "&lt;b&gt;" in page


def test_too_little_data_is_named(awkward, server):
    assert "needs 1000 pairs" in biomux("calibrate", awkward, "--trait", "iris", server=server).err
    shutil.rmtree(awkward / "=SUM(A1)")
    assert "two or more subjects" in biomux("eval", awkward, "--trait", "iris").err
    assert "no trait 'aura'" in biomux("inspect", next(awkward.glob("*/*")), "--trait", "aura").err


@pytest.mark.parametrize("trait", samples.SETS)
def test_inspect_draws_every_traits_stages(trait, models, tmp_path):
    file = people(f"{trait}/{samples.SETS[trait][-1]}")[0][0]
    printed = biomux("inspect", file, "--trait", trait.replace("_", "-"), "--json", cwd=tmp_path)
    assert printed.status == 0 and len(printed.json["stages"]) >= 2
    with PIL.Image.open(tmp_path / printed.json["picture"]) as sheet:
        assert np.asarray(sheet).std() > 20
