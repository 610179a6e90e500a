"""What strangers' prints share besides a finger, through the client."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest

from benchmarks.conditions import sensor_dirt
from benchmarks.conditions.fingerprint_alterations import (
    as_record,
    faded,
    last_user,
    on_platen,
    scanned,
    striped_cloth,
    with_residue,
)
from benchmarks.degrading import gaussian_noise
from biomux_client import captures as sent
from tests.harness import outcome
from tests.shared import SHARED, captures


@cache
def picture(name):
    return sensor_dirt.pixels(captures(f"fingerprint/{name}").read_bytes())


def cards(count):
    files = sorted(captures("fingerprint/minex").glob("*-03/s1_1.jpg"))[:count]
    return [on_platen(sensor_dirt.pixels(file.read_bytes()), np.random.default_rng(0)) for file in files]


def scan(grey, dpi=500):
    return sent.frame("fingerprint", np.ascontiguousarray(grey), "grey", dpi=dpi)


def stranger_scores(client, scans):
    return np.array([client.compare([one], [other]).score for one, other in combinations(scans, 2)])


def test_the_empty_platen_has_no_finger(client):
    owner = scan(picture("crossmatch/012-3/1.png"))
    reply = client.compare([owner], [sent.file("fingerprint", SHARED / "cases/empty-platen.png")])
    assert outcome(reply) == "UNUSABLE NO_FINGER"
    assert "No finger" in reply.reason


@pytest.mark.parametrize("name", ["crossmatch/012-3/2.png", "uareu/017-1/2.png", "fvc2004-db1/104/1.png"])
@pytest.mark.parametrize(
    ("background", "strength", "noise"), [(255, 0.03, 0), (230, 0.1, 2), (90, 0.2, 3), (240, 0.2, 2)]
)
def test_a_residue_is_no_finger_on_any_platen(client, name, background, strength, noise):
    owner = picture(name)
    platen = with_residue(np.full(owner.shape, background), owner, strength)
    empty = gaussian_noise(platen, np.random.default_rng(0), noise)
    assert outcome(client.compare([scan(owner)], [scan(empty)])) == "UNUSABLE NO_FINGER"


@pytest.mark.parametrize("name", ["crossmatch/012-3", "uareu/017-1"])
def test_a_light_touch_still_matches(client, name):
    light = faded(picture(f"{name}/2.png"), np.random.default_rng(0), 0.35)
    assert outcome(client.compare([scan(picture(f"{name}/1.png"))], [scan(light)])) == "MATCH"


def test_a_finger_beside_a_residue_matches_its_own_person_only(client):
    owner, residue = (
        scan(picture("crossmatch/012-3/1.png")),
        np.roll(picture("crossmatch/012-3/2.png"), 120, 1),
    )
    fingers = sorted(captures("fingerprint/crossmatch").iterdir())[6::4]
    for finger in (f"crossmatch/{folder.name}" for folder in fingers):
        probe = scan(with_residue(picture(f"{finger}/2.png"), residue, 0.25))
        assert outcome(client.compare([owner], [probe])) == "NO_MATCH"
        assert outcome(client.compare([scan(picture(f"{finger}/1.png"))], [probe])) == "MATCH"


@pytest.mark.parametrize("dirt", ["residue", "scratches"])
def test_strangers_on_one_dirty_platen_do_not_match(client, dirt):
    residue = on_platen(picture("crossmatch/012-3/2.png"), np.random.default_rng(0))
    dirty = [
        with_residue(each, residue, 0.25) if dirt == "residue" else sensor_dirt.scratches(each, 3)
        for each in cards(11)
    ]
    scores = stranger_scores(client, map(scan, dirty))
    assert (scores > 0).sum() > 25
    assert scores.max() < 3


def test_a_finger_over_a_strong_residue_is_refused_by_name(client):
    owner, residue = scan(picture("crossmatch/012-3/1.png")), last_user("crossmatch/012-3/2.png")
    outcomes = [
        outcome(client.compare([owner], [scan(with_residue(each, residue, 0.5))])) for each in cards(6)
    ]
    assert outcomes.count("UNUSABLE OVERLAID") >= 4


def test_a_residue_that_outweighs_faint_fingers_matches_only_in_the_same_picture(client):
    residue, random = last_user("minex/013-05/s1_1.jpg"), np.random.default_rng(0)
    scans = [scan(with_residue(faded(each, random, 0.35), residue, 0.5)) for each in cards(11)]
    usable = [each for each in scans if outcome(client.compare([each], [each])) == "MATCH"]
    assert len(usable) >= 3
    assert stranger_scores(client, usable).max() < 3


def test_fingers_that_move_a_shared_residues_minutiae_do_not_match(client):
    residue = last_user("minex/013-05/s1_1.jpg")
    names = ("015-05/s2", "045-02/s1", "019-10/s1", "021-04/s1", "021-07/s1")
    fingers = (on_platen(picture(f"minex/{name}_1.jpg"), np.random.default_rng(0)) for name in names)
    scans = [scan(with_residue(each, residue, 0.75)) for each in fingers]
    usable = [each for each in scans if outcome(client.compare([each], [each])) == "MATCH"]
    assert len(usable) >= 3
    assert stranger_scores(client, usable).max() < 3


def test_crowded_records_do_not_make_strangers_alike(client):
    record = as_record(scanned(lambda grey, _: grey, 950))
    files = sorted(captures("fingerprint/minex").glob("*-03/s1_1.jpg"))[:12]
    records = filter(None, (record(file.read_bytes(), None) for file in files))
    scores = stranger_scores(client, [sent.file("fingerprint", each) for each in records])
    assert 0 < scores.mean() < 0.2


def test_crowded_minutiae_do_not_make_strangers_alike(client):
    scores = stranger_scores(client, [scan(each, dpi=800) for each in cards(9)])
    assert 0 < scores.mean() < 0.55  # calibrated scores average 0.43


def test_striped_cloth_is_refused_unless_crumpled_and_never_matches_other_cloth(client):
    pieces = [scan(striped_cloth(None, np.random.default_rng(seed)), None) for seed in range(13)]
    outcomes = [outcome(client.compare([one], [other])) for one, other in pairwise(pieces)]
    assert "MATCH" not in outcomes
    assert sum(outcome(client.compare([each], [each])).startswith("UNUSABLE") for each in pieces) >= 11
