from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks.conditions.iris_alterations import patterned_lens
from biomux.evidence.rates import equal_error_rate
from biomux.media.images import decode_image
from biomux.sdk import Image, Unusable
from biomux.sdk.stages import watching_stages
from biomux_plugins.iris import IrisExtractor
from biomux_plugins.iris.eye import find_eye
from biomux_plugins.iris.occlusion import clear_iris
from biomux_plugins.iris.pupil import darkest_disc, pupil_outline
from tests.shared import captures

IRIS = IrisExtractor(None)
SURE = 6


def extract(pixels):
    return IRIS.extract(Image(pixels))


def scores(probe, references):
    return IRIS.curves[""].score(IRIS.compare(probe, references))


def refusal(pixels):
    with pytest.raises(Unusable) as raised:
        extract(pixels)
    return raised.value.reason


@cache
def eyes():
    """Two captures each of a dozen eyes."""
    folders = sorted(captures("iris/casia-interval").iterdir())[::16]
    pairs = (
        [decode_image(file.read_bytes()).grey for file in sorted(each.iterdir())[:2]] for each in folders
    )
    return [pair for pair in pairs if len(pair) == 2]


@cache
def enrolled():
    return [extract(first) for first, _ in eyes()]


def pupil_of(grey):
    return pupil_outline(grey, darkest_disc(grey))


def tilted(grey, degrees):
    turn = cv2.getRotationMatrix2D((160, 140), degrees, 1)
    return cv2.warpAffine(grey, turn, (320, 280), borderMode=cv2.BORDER_REPLICATE)


def scaled(grey, scale):
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def framed(grey, width, height, border):
    return cv2.copyMakeBorder(grey, 50, height - 50 - len(grey), 240, width - 240 - grey.shape[1], border)


def dilated(grey, factor):
    """Moves the pupil's edge and squeezes the iris to fit."""
    pupil, limbus = pupil_of(grey), find_eye(grey).diameter / 2
    rows, columns = np.indices(grey.shape)
    points = columns - pupil.x + 1j * (rows - pupil.y)
    source = np.interp(
        np.abs(points), [0, pupil.radius * factor, limbus, 999], [0, pupil.radius, limbus, 999]
    )
    points = (source * np.exp(1j * np.angle(points)) + complex(pupil.x, pupil.y)).astype(np.complex64)
    return cv2.remap(grey, points.real.copy(), points.imag.copy(), cv2.INTER_LINEAR)


def with_one_lamp(grey):
    """Paints out the ring of lights, and puts one large glint on the pupil's edge."""
    pupil, relit = pupil_of(grey), grey.copy()
    inside = cv2.fillPoly(np.zeros_like(grey), [pupil.polygon()], 1) > 0
    relit[inside] = np.percentile(grey[inside], 25)
    return cv2.circle(relit, (int(pupil.x + pupil.radius * 0.8), int(pupil.y + 10)), 9, 255, cv2.FILLED)


def as_colour_jpeg(grey):
    return decode_image(
        cv2.imencode(".jpg", Image(grey).rgb, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()
    ).rgb


def under_a_lid(grey, share):
    """Skin covers everything above `share` pupil radii over the pupil's centre."""
    pupil, covered = pupil_of(grey), grey.copy()
    covered[: int(pupil.y - share * pupil.radius)] = 225
    return covered


CHANGES = {
    "tilted left": lambda grey: tilted(grey, 25),
    "tilted right": lambda grey: tilted(grey, -25),
    "dilated": lambda grey: dilated(grey, 1.3),
    "constricted": lambda grey: dilated(grey, 0.8),
    "half size": lambda grey: scaled(grey, 0.5),
    "four times the size": lambda grey: scaled(grey, 4),
    "small in 640x480": lambda grey: framed(scaled(grey, 0.6), 640, 480, cv2.BORDER_REPLICATE),
    "on black in 1280x960": lambda grey: framed(grey, 1280, 960, cv2.BORDER_CONSTANT),
    "one lamp": with_one_lamp,
    "dim": lambda grey: ((grey / 255) ** 2 * 110).astype(np.uint8),
    "colour jpeg": as_colour_jpeg,
    "drooping lid": lambda grey: under_a_lid(grey, 0.8),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_capture_matches_its_own_eye_only(change):
    for index, (_, second) in enumerate(eyes()):
        found = scores(extract(CHANGES[change](second)), enrolled())
        assert np.flatnonzero(found > SURE).tolist() == [index]


def test_error_rates_and_key_recall_on_a_subset():
    folders = sorted(captures("iris/casia-interval").iterdir())[1::5]
    files = [file for folder in folders for file in sorted(folder.iterdir())]
    templates = [IRIS.extract(decode_image(file.read_bytes())) for file in files]
    subjects = np.array([file.parent.name for file in files])
    same, pairs = subjects[:, None] == subjects, np.tri(len(files), k=-1, dtype=bool)
    found = np.array([scores(each, templates) for each in templates])
    assert equal_error_rate(found[pairs & same], found[pairs & ~same]) < 0.002
    assert np.mean(found[pairs & ~same] >= 3) < 0.002
    keys = np.array([each.key for each in templates])
    cosines = keys @ keys.T
    assert np.mean(cosines[pairs & same] > np.quantile(cosines[~same], 0.99)) > 0.95


def test_blur_does_not_make_strangers_alike():
    soft = [extract(cv2.GaussianBlur(first, (0, 0), 1.6)) for first, _ in eyes()]
    strangers = np.concatenate([scores(each, soft[:index]) for index, each in enumerate(soft)])
    assert strangers.mean() < 0.7  # calibrated scores average 0.43
    assert all(blurred.quality < sharp.quality for blurred, sharp in zip(soft, enrolled(), strict=True))
    assert any(hint.reason == "BLURRED" for each in soft for hint in each.hints)


@pytest.mark.parametrize(
    ("start", "end", "thickness", "value"),
    [((190, 150), (191, 150), 9, 255), ((50, 95), (58, 130), 2, 40)],
    ids=["reflection", "lash"],
)
def test_what_lies_over_the_iris_is_masked(start, end, thickness, value):
    eye = find_eye(eyes()[0][0])
    spot = cv2.line(np.zeros_like(eye.pixels), start, end, 1, thickness) > 0
    assert clear_iris(eye)[spot].mean() > 0.8
    eye.pixels[spot] = value
    assert clear_iris(eye)[spot].mean() < 0.05


def test_a_lid_is_masked_even_if_it_is_as_bright_as_the_iris():
    eye = find_eye(eyes()[0][0])
    assert clear_iris(eye)[50:70, 90:160].mean() > 0.8
    eye.pixels[:72] = np.median(eye.pixels[clear_iris(eye)])
    eye.pixels[72:76] //= 2
    assert not clear_iris(eye)[50:70, 90:160].any()


def test_a_visible_light_photo_is_refused_by_name():
    grey = eyes()[0][0]
    assert refusal((grey[..., None] * [1, 0.75, 0.6]).astype(np.uint8)) == "VISIBLE_LIGHT"
    assert refusal(decode_image(captures("formats/image/hopper.jpg").read_bytes()).pixels) == "VISIBLE_LIGHT"


@pytest.mark.parametrize(
    "folder", ["face", "fingerprint", "palmprint", "finger_vein", "finger_knuckle", "spoof", "formats/image"]
)
def test_other_pictures_are_refused_even_in_grey(folder):
    files = sorted(file for file in captures(folder).rglob("*.*") if file.suffix != ".csv")
    reasons = [refusal(decode_image(file.read_bytes()).grey) for file in files[:: 1 + len(files) // 25]]
    assert reasons.count("WRONG_TRAIT") > 0.9 * len(reasons)


def test_poor_captures_are_refused_with_their_reason():
    grey = eyes()[0][0]
    assert refusal(cv2.GaussianBlur(grey, (0, 0), 3.5)) == "BLURRED"
    assert refusal(scaled(grey, 0.33)) == "TOO_SMALL"
    assert refusal(cv2.blur(grey, (41, 1))) == "WRONG_TRAIT"
    speckled = np.where((np.indices(grey.shape) % 7 < 3).all(axis=0), 255, grey // 2).astype(np.uint8)
    assert refusal(speckled) == "OCCLUDED"


@pytest.mark.parametrize(
    ("shape", "levels", "reason"),
    [
        ((1, 1), 256, "TOO_SMALL"),
        ((2, 5000), 256, "TOO_SMALL"),
        ((100, 5000), 256, "WRONG_TRAIT"),
        ((480, 640), 1, "BLANK"),
        ((480, 640), 256, "WRONG_TRAIT"),
    ],
)
def test_pictures_of_nothing_are_refused(shape, levels, reason):
    assert refusal(np.random.default_rng(0).integers(0, levels, shape, np.uint8)) == reason


def test_drawn_discs_without_a_pattern_are_refused():
    random = np.random.default_rng(0)
    for _ in range(40):
        picture = np.full(random.integers(80, 400, 2), 200, np.uint8)
        centre, radius = random.integers(0, picture.shape[::-1]).tolist(), int(random.integers(3, 60))
        cv2.circle(picture, centre, int(radius * 2.5), 120, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(picture, centre, radius, 20, cv2.FILLED, cv2.LINE_AA)
        assert refusal(picture) in {"WRONG_TRAIT", "TOO_SMALL", "BLURRED", "OCCLUDED", "BLANK"}


def test_synthetic_takes_match_their_own_person_only():
    references = [IRIS.extract(IRIS.synthesize(person, 0)) for person in range(6)]
    for person in range(6):
        found = scores(IRIS.extract(IRIS.synthesize(person, 1)), references)
        assert found[person] > SURE
        assert np.delete(found, person).max() < 4


@pytest.mark.parametrize("length", [4104, 4128])
def test_shorter_templates_of_earlier_versions_match(length):
    older = [replace(each, features=each.features[:length]) for each in enrolled()]
    assert np.flatnonzero(scores(extract(eyes()[0][1]), older) > SURE).tolist() == [0]


def test_strangers_do_not_match_a_template_of_an_earlier_version_in_the_same_faint_lens():
    random = np.random.default_rng(0)
    wearers = [extract(patterned_lens(grey, random, 0.1, opening=0.2)) for pair in eyes() for grey in pair]
    references = [replace(each, features=each.features[:4104]) for each in wearers]
    owners = np.arange(len(wearers)) // 2
    found = np.array([scores(each, references) for each in wearers])
    assert found[owners[:, None] != owners].max() < 3


def test_a_batch_equals_single_comparisons():
    templates = [IRIS.extract(IRIS.synthesize(person, 0)) for person in range(3)] * 30
    singles = [IRIS.compare(templates[0], [each])[0] for each in templates]
    assert IRIS.compare(templates[0], templates).tolist() == singles
    assert len(IRIS.compare(templates[0], [])) == 0


def test_threads_and_rgb_give_the_same_template():
    capture = IRIS.synthesize(0, 0)
    with ThreadPoolExecutor(4) as pool:
        templates = list(pool.map(extract, [capture.grey, capture.rgb] * 2))
    assert len({(each.features, each.key.tobytes()) for each in templates}) == 1


def test_stages_are_shown():
    with watching_stages() as shown:
        IRIS.extract(IRIS.synthesize(0, 0))
    assert list(shown) == ["outlines", "clear iris", "rubber sheet", "texture", "code"]
    assert shown and all(np.ptp(picture) > 0 for picture in shown.values())
