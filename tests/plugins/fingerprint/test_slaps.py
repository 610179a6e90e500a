from functools import cache

import cv2
import numpy as np
import pytest

from biomux.media.images import decode_image
from biomux.media.records import read_record
from biomux.sdk import Image, Unusable
from biomux_plugins.fingerprint import FingerprintExtractor, slaps
from biomux_plugins.fingerprint.slaps import FINGERS, LEFT, RIGHT, THUMBS, fingers_of
from tests.shared import captures

extractor = FingerprintExtractor(None)
MINEX_CODES = {RIGHT: ("02", "03", "04", "05"), LEFT: ("10", "09", "08", "07")}
DROPS = {RIGHT: (200, 0, 120, 480), LEFT: (480, 120, 0, 200)}
"""How far each fingertip lies below the longest, in pixels."""


@cache
def views(name="type-4-tpcard"):
    """The first of each position, so the card's rolled thumbs and not its flat ones."""
    found = read_record(captures(f"formats/nist/{name}.an2").read_bytes()).views
    return {view.position: view for view in reversed(found)}


@cache
def picture(position, name="type-4-tpcard"):
    return decode_image(views(name)[position].content, views(name)[position].dpi)


@cache
def rolled():
    return {name: extractor.extract(picture(name)) for name in views() if name not in FINGERS}


def scores(finger, references):
    similarities = extractor.compare(extractor.extract(finger), list(references.values()))
    return dict(zip(references, extractor.curves[""].score(similarities), strict=True))


def minex(person, slap, take=1):
    files = (captures(f"fingerprint/minex/{person}-{code}/s{take}_1.jpg") for code in MINEX_CODES[slap])
    return [decode_image(file.read_bytes(), 500).grey for file in files]


def composed(prints, drops, degrees=0, dpi=500, gap=10):
    slap, left = np.full((2200, 2200), 255, np.uint8), 1100 - sum(each.shape[1] + gap for each in prints) // 2
    for each, drop in zip(prints, drops, strict=True):
        whitened = cv2.convertScaleAbs(each, alpha=255 / np.quantile(each, 0.95))
        place = slap[600 + drop : 600 + drop + each.shape[0], left : left + each.shape[1]]
        np.minimum(place, whitened, out=place)
        left += each.shape[1] + gap
    turn = cv2.getRotationMatrix2D((1100, 1100), degrees, 1) * dpi / 500
    size = (2200 * dpi // 500,) * 2
    return Image(cv2.warpAffine(slap, turn, size, flags=cv2.INTER_CUBIC, borderValue=255), dpi)


def refusal(image, position):
    with pytest.raises(Unusable) as raised:
        fingers_of(image, position)
    return raised.value


@pytest.mark.parametrize("slap", FINGERS)
def test_fingers_cut_from_the_card_match_their_own_rolled_print_and_no_other(slap):
    fingers = fingers_of(picture(slap, "type-4-14-slaps"), slap)
    assert tuple(fingers) == FINGERS[slap]
    for name, finger in fingers.items():
        by_name = scores(finger, rolled())
        own = by_name.pop(name)
        assert max(by_name.values()) < 4
        assert own >= 4, name


def test_a_rolled_print_finds_its_flat_tip_as_well_as_the_tip_finds_it():
    tip = fingers_of(picture(RIGHT), RIGHT)["right-little"]
    forth = scores(tip, rolled())["right-little"]
    assert scores(picture("right-little"), {"tip": extractor.extract(tip)})["tip"] == pytest.approx(forth)


@pytest.mark.parametrize(
    ("person", "slap", "degrees", "dpi"),
    [("001", RIGHT, 0, 500), ("001", LEFT, 30, 1000), ("003", RIGHT, -40, 500)],
)
def test_a_composed_slap_gives_back_its_fingers(person, slap, degrees, dpi):
    prints = minex(person, slap)
    references = {
        name: extractor.extract(Image(each, 500)) for name, each in zip(FINGERS[slap], prints, strict=True)
    }
    fingers = fingers_of(composed(prints, DROPS[slap], degrees, dpi), slap)
    assert [finger.dpi for finger in fingers.values()] == 4 * [dpi]
    for name, finger in fingers.items():
        assert [other for other, score in scores(finger, references).items() if score >= 4] == [name]


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize(("slap", "other"), [(RIGHT, LEFT), (LEFT, RIGHT)])
def test_the_hand_is_known_by_its_shape(slap, other, quarter_turns):
    image = Image(np.ascontiguousarray(np.rot90(picture(slap).pixels, quarter_turns)))
    assert tuple(fingers_of(image, "")) == FINGERS[slap]
    assert refusal(image, other).reason == "WRONG_HAND"


def test_a_hand_of_no_clear_shape_needs_its_position():
    level = composed(minex("001", RIGHT), (100, 0, 0, 100))
    assert refusal(level, "").reason == "SLAP"
    assert tuple(fingers_of(level, RIGHT)) == FINGERS[RIGHT]


def test_a_missing_finger_must_be_declared():
    name = "type-14-amp-nqm-utf8"
    image = picture(LEFT, name)
    assert "3 separate fingers" in refusal(image, LEFT).message
    fingers = fingers_of(image, LEFT, views(name)[LEFT].missing)
    assert list(fingers) == ["left-little", "left-middle", "left-index"]
    assert all(scores(finger, rolled())[name] >= 4 for name, finger in fingers.items())


@pytest.mark.parametrize(("slap", "position"), [(RIGHT, "right-index"), (THUMBS, ""), (THUMBS, "left-thumb")])
def test_several_fingers_are_never_taken_for_one(slap, position):
    refused = refusal(picture(slap, "type-4-14-slaps"), position)
    assert refused.reason == "SLAP"
    assert all(name in refused.message for name in FINGERS)


def test_a_slap_needs_its_number_of_fingers():
    assert refusal(picture("right-index"), RIGHT).reason == "SLAP_FINGERS"
    assert refusal(picture(RIGHT), THUMBS).reason == "SLAP_FINGERS"


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (1000, 1600)])
@pytest.mark.parametrize("dpi", [None, 1, 500, 100_000])
def test_a_picture_without_ridges_is_no_slap(shape, dpi):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image, reason in (
        (Image(np.zeros(shape, np.uint8), dpi), "BLANK"),
        (Image(noise, dpi), "WRONG_TRAIT"),
    ):
        assert fingers_of(image, "") is None
        assert refusal(image, RIGHT).reason in (reason, "BLANK")


@pytest.mark.parametrize("dpi", [500, None])
def test_a_rolled_print_is_single(dpi):
    assert not any(fingers_of(Image(picture(name).pixels, dpi), "") for name in rolled())


def test_an_ordinary_print_is_single_by_its_size_alone(monkeypatch):
    monkeypatch.delattr(slaps, "skin_patches")
    for sensor in captures("fingerprint").iterdir():
        largest = max(sensor.glob("*/*"), key=lambda file: file.stat().st_size)
        assert fingers_of(decode_image(largest.read_bytes()), "") is None
