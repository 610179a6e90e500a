"""What a sensor or a cropping tool adds to every palm, knuckle or finger makes no strangers alike."""

from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest

from benchmarks import degrading, samples
from benchmarks.conditions import sensor_dirt
from benchmarks.conditions.line_traits import every_dirt, in_first_layout, padded, turned
from biomux.sdk import Image
from biomux_client import captures
from tests import shared
from tests.harness import outcome, people, saved

TRAITS = ("palmprint", "finger_knuckle", "finger_vein")


@cache
def pictures(trait, take=0, count=4):
    subjects = people(f"{trait}/{samples.SETS[trait][0]}")[: 100 : 100 // count]
    return [sensor_dirt.pixels(files[take].read_bytes()) for files in subjects]


@pytest.fixture
def compared(client, trait):
    def compare(*pair):
        return outcome(client.compare(*([captures.file(trait, saved(pixels))] for pixels in pair)))

    return compare


def template(trait, pixels):
    return samples.components().extractor(trait).extract(Image(pixels))


def case(trait, name):
    shared.require((shared.SHARED / "cases").exists(), "../shared/cases")
    return [captures.file(trait, shared.SHARED / "cases" / f"{name}.png")]


@pytest.mark.parametrize(
    ("trait", "name"), list(zip(TRAITS, ("dusty-palm", "scratched-knuckle", "noisy-vein"), strict=True))
)
def test_the_reported_strangers_do_not_match(client, trait, name):
    assert outcome(client.compare(case(trait, f"{name}-a"), case(trait, f"{name}-b"))) == "NO_MATCH"


def test_the_palm_with_black_corners_matches(client):
    palm = captures.file("palmprint", shared.captures("palmprint/tongji-roi/000-0/s2_0.png"))
    assert outcome(client.compare([palm], case("palmprint", "palm-black-corners"))) == "MATCH"


@pytest.mark.parametrize("kind", ["dust", "scratches", "blotchy noise", "row and column noise", "residue"])
@pytest.mark.parametrize("trait", TRAITS)
def test_shared_dirt_makes_no_match_and_lowers_quality(compared, trait, kind):
    clean = pictures(trait)[1:]
    dirty = [every_dirt(trait, samples.SETS[trait][0])[kind](pixels, 1.2) for pixels in clean]
    assert {compared(*pair) for pair in combinations(dirty, 2)} == {"NO_MATCH"}
    before, after = (np.mean([template(trait, each).quality for each in group]) for group in (clean, dirty))
    assert after < before


def displaced(trait, alter, take=0, count=4):
    random = np.random.default_rng(abs(take))
    return [template(trait, alter(saved(pixels), random).pixels) for pixels in pictures(trait, take, count)]


def scores(trait, probe, references):
    return samples.pipeline().scores(samples.components().extractor(trait), probe, references)


@pytest.mark.parametrize(
    "alter",
    [
        sensor_dirt.moved(sensor_dirt.dust, 1.3, reach=0.05),
        sensor_dirt.moved(sensor_dirt.scratches, 1, reach=0.05, degrees=2),
        sensor_dirt.recropped(sensor_dirt.blotchy_noise, 1),
    ],
    ids=["shifted dust", "turned scratches", "blotches cropped anywhere"],
)
@pytest.mark.parametrize("trait", TRAITS)
def test_dirt_at_another_place_makes_no_match(trait, alter):
    for probe, stranger in combinations(displaced(trait, alter), 2):
        assert scores(trait, probe, [stranger])[0] < 3


@pytest.mark.parametrize(("kind", "strength"), [("hairs", 0.7), ("residue", 0.8)])
@pytest.mark.parametrize("trait", TRAITS[:2])
def test_dirt_that_looks_like_skin_keeps_the_stated_rate_at_another_place(trait, kind, strength):
    dirt = every_dirt(trait, samples.SETS[trait][0])[kind]
    dirty = displaced(trait, sensor_dirt.moved(dirt, strength, reach=0.05, degrees=2), count=25)
    strangers = np.concatenate([scores(trait, probe, dirty[:at]) for at, probe in enumerate(dirty) if at])
    assert np.mean(strangers >= 2) <= 0.02


@pytest.mark.parametrize("trait", TRAITS)
def test_the_owner_matches_through_mild_dirt_at_another_place(trait):
    alter = sensor_dirt.moved(sensor_dirt.dust, 0.4, reach=0.05)
    for first, last in zip(displaced(trait, alter), displaced(trait, alter, -1), strict=True):
        assert scores(trait, last, [first])[0] > 4


@pytest.mark.parametrize("trait", TRAITS)
def test_the_owner_matches_through_mild_dirt(compared, trait):
    for first, last in zip(pictures(trait), pictures(trait, -1), strict=True):
        assert compared(sensor_dirt.dust(first, 0.4), sensor_dirt.dust(last, 0.4)) == "MATCH"


@pytest.mark.parametrize("trait", TRAITS)
def test_a_copy_matches_though_it_has_not_moved(compared, trait):
    dusty = sensor_dirt.dust(pictures(trait)[0])
    noisy = degrading.gaussian_noise(dusty, np.random.default_rng(0), sigma=5)
    for copy in (dusty, noisy, sensor_dirt.jpeg_blocks(dusty, 0.3)):
        assert compared(dusty, copy) == "MATCH"


@pytest.mark.parametrize("kind", ["pixel noise", "residue"])
@pytest.mark.parametrize("trait", TRAITS)
def test_a_dirty_reference_of_the_first_layout_matches_no_stranger(trait, kind):
    dirt = every_dirt(trait, samples.SETS[trait][0])[kind]
    probe, *strangers = (template(trait, dirt(each, 1.5)) for each in pictures(trait))
    assert scores(trait, probe, [in_first_layout(trait, each) for each in strangers]).max() < 3


@pytest.mark.parametrize("trait", TRAITS)
def test_clean_references_of_the_first_layout_match_their_owners(trait):
    firsts, lasts = ([template(trait, each) for each in pictures(trait, take, 25)] for take in (0, -1))
    owners = [scores(trait, b, [in_first_layout(trait, a)])[0] for a, b in zip(firsts, lasts, strict=True)]
    assert np.mean(np.less(owners, 4)) <= 0.04


@pytest.mark.parametrize("grey", [0, 70, 255])
@pytest.mark.parametrize("border", [turned, partial(turned, degrees=25, expand=True), padded])
@pytest.mark.parametrize("trait", TRAITS[:2])
def test_a_border_is_neither_refused_nor_a_likeness(compared, trait, border, grey):
    owner, stranger = (border(pixels, grey) for pixels in pictures(trait, -1)[:2])
    assert compared(pictures(trait)[0], owner) == "MATCH"
    assert compared(stranger, owner) == "NO_MATCH"


@pytest.mark.parametrize("trait", TRAITS[:2])
def test_an_empty_sensor_with_a_faint_residue_is_refused(compared, trait):
    last = pictures(trait)[0]
    empty = sensor_dirt.residue(np.full_like(last, 150), 0.1, last)
    assert compared(pictures(trait, -1)[0], empty) in {"UNUSABLE BLANK", "UNUSABLE OVEREXPOSED"}


@pytest.mark.parametrize("trait", TRAITS[:2])
def test_two_pieces_of_one_cloth_do_not_match(compared, trait):
    y, x = np.indices(pictures(trait)[0].shape)
    for period, weft in ((6, 0), (9, 0.8), (14, 1)):
        weave = np.sin(2 * np.pi * x / period) + weft * np.sin(2 * np.pi * y / period)
        cloth = (140 + 4 * weave).astype(np.uint8)
        pieces = (sensor_dirt.blotchy_noise(cloth, 0.7, sensor) for sensor in (1, 2))
        assert compared(*pieces) != "MATCH"
