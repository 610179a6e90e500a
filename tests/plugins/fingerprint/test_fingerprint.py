import io
from functools import cache

import cv2
import numpy as np
import PIL.Image
import pytest

from biomux.evidence.rates import equal_error_rate
from biomux.media.images import decode_image
from biomux.sdk import Image, Unusable
from biomux.sdk.stages import watching_stages
from biomux_plugins.fingerprint import FingerprintExtractor
from tests.shared import captures

extractor = FingerprintExtractor(None)


def picture(name):
    return decode_image(captures(f"fingerprint/{name}.png").read_bytes()).grey


def extract(pixels, dpi=500, file_dpi=None):
    return extractor.extract(Image(pixels, dpi, file_dpi))


def score(probe, reference):
    return extractor.curves[""].score(extractor.compare(probe, [reference]))[0]


def refusal(image):
    with pytest.raises(Unusable) as raised:
        extractor.extract(image)
    return raised.value.reason


@cache
def enrolled(finger):
    return extract(picture(f"crossmatch/{finger}/1"))


@pytest.fixture
def grey():
    return picture("crossmatch/012-3/2")


def assert_recognised(probe):
    assert score(probe, enrolled("012-3")) > 6
    assert score(probe, enrolled("017-3")) < 3


@pytest.mark.parametrize("degrees", [25, 90, 180, 237])
def test_any_rotation_matches(grey, degrees):
    probe = extract(
        np.asarray(PIL.Image.fromarray(grey).rotate(degrees, PIL.Image.BICUBIC, True, fillcolor=255))
    )
    assert_recognised(probe)
    assert probe.key @ enrolled("012-3").key > probe.key @ enrolled("017-3").key + 0.2


def test_a_part_of_the_print_matches_with_a_hint(grey):
    part = extract(grey[140:310, 170:340])
    assert_recognised(part)
    assert "PARTIAL" in [hint.reason for hint in part.hints]
    assert part.quality < extract(grey).quality
    assert not extract(grey).hints


def test_stretched_skin_matches(grey):
    down, across = np.indices(grey.shape, np.float32)
    assert_recognised(
        extract(cv2.remap(grey, across + 10 * np.sin(down / 70), down * 1.08, 1, borderValue=255))
    )


def test_a_faint_noisy_print_matches(grey):
    noise = np.random.default_rng(0).normal(0, 5, grey.shape)
    assert_recognised(extract((120 + grey * 0.15 + noise).astype(np.uint8)))


def test_a_sensors_stripes_do_not_make_strangers_alike():
    def striped(name):
        grey = picture(f"fvc2004-db1/{name}")
        return extract((100 + grey * 0.5 + 6 * np.sin(np.arange(grey.shape[1]) * 0.6)).astype(np.uint8))

    assert score(striped("103/1"), striped("103/2")) > 4
    assert max(score(striped("103/1"), striped(f"{finger}/1")) for finger in (104, 105, 107)) < 3


def test_another_sensor_matches():
    assert_recognised(extract(picture("uareu/012-3/1"), 512))


@pytest.mark.parametrize("zoom", [0.6, 1, 2, 7])
def test_dpi_is_stated_or_estimated(grey, zoom):
    pixels = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    stated, estimated = extract(pixels, 500 * zoom), extract(pixels, None)
    assert (stated.measures["dpi"], stated.measures["dpi_estimated"]) == (500 * zoom, 0)
    assert estimated.measures["dpi"] == pytest.approx(500 * zoom, rel=0.15)
    assert_recognised(stated)
    assert_recognised(estimated)


def test_an_estimate_that_is_far_off_still_matches_a_stated_dpi(grey):
    coarse_ridged = extract(picture("crossmatch/012-3/1"), 380)
    estimated = extract(grey, None)
    assert min(score(estimated, coarse_ridged), score(coarse_ridged, estimated)) > 10


@pytest.mark.parametrize(
    ("file_dpi", "believed"), [(500, True), (72, False), (96, False), (300, False), (1000, False)]
)
def test_a_files_dpi_counts_only_if_believable(grey, file_dpi, believed):
    measures = extract(grey, None, file_dpi).measures
    assert (measures["dpi"] == file_dpi, measures["dpi_estimated"]) == (believed, not believed)


def test_rgb_and_jpeg_give_the_same_answer(grey):
    assert extract(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)).features == extract(grey).features
    saved = io.BytesIO()
    PIL.Image.fromarray(grey).convert("RGB").save(saved, "JPEG", quality=60)
    assert_recognised(extractor.extract(decode_image(saved.getvalue(), 500)))


def test_ink_prints_in_wsq():
    flat, rolled = (
        decode_image(captures(f"formats/fingerprint/{name}.wsq").read_bytes())
        for name in ("sample", "wsq-original")
    )
    turned_half = extract(np.rot90(rolled.grey[:, :450]))
    assert score(extractor.extract(rolled), turned_half) > 10
    assert score(extractor.extract(flat), turned_half) < 3


def test_blank_noise_and_odd_shapes_are_refused(grey):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8)
    for pixels in (np.full((400, 300), 255, np.uint8), np.zeros((1, 1, 3), np.uint8)):
        assert refusal(Image(pixels)) == "BLANK"
    for pixels in (noise, cv2.blur(noise, (5, 5)), np.tile(grey[200:203], 40), grey[200:260, 220:280]):
        assert refusal(Image(pixels)) == "WRONG_TRAIT"


def test_a_smeared_print_is_refused(grey):
    assert refusal(Image(cv2.blur(grey, (1, 61)), 500)) == "SMEARED"
    assert refusal(Image(cv2.GaussianBlur(grey, (0, 0), 4), 500)) == "WRONG_TRAIT"


def test_ridges_without_minutiae_are_refused():
    rings = 128 + 100 * np.cos(np.hypot(*np.mgrid[-150:150, -150:150]) * 0.7)
    assert refusal(Image(rings.astype(np.uint8))) == "TOO_FEW_MINUTIAE"


@pytest.mark.parametrize(
    "folder",
    [
        "face/lfw",
        "face/vidtimit",
        "iris",
        "palmprint",
        "finger_vein",
        "finger_knuckle",
        "spoof",
        "formats/image",
    ],
)
def test_other_pictures_are_refused(folder):
    paths = sorted(path for path in captures(folder).rglob("*") if path.is_file())
    for path in paths[:: len(paths) // 14 + 1]:
        assert refusal(decode_image(path.read_bytes())) == "WRONG_TRAIT", path


def test_a_batch_equals_single_comparisons(grey):
    probe = extract(grey)
    references = [enrolled("012-3"), extract(picture("uareu/012-4/1"), None), enrolled("017-3"), probe]
    singly = [extractor.compare(probe, [reference])[0] for reference in references]
    assert extractor.compare(probe, references).tolist() == singly
    assert len(extractor.compare(probe, [])) == 0


@pytest.mark.parametrize(
    ("name", "dpi", "bound"), [("fvc2004-db1", 500, 0.045), ("fvc2004-db3", None, 0.019)]
)
def test_error_rates_hold(name, dpi, bound):
    paths = sorted(captures(f"fingerprint/{name}").glob("*/*"))
    templates = [extractor.extract(decode_image(path.read_bytes(), dpi)) for path in paths]
    fingers = np.array([path.parent.name for path in paths])
    scores = extractor.curves[""].score(np.array([extractor.compare(each, templates) for each in templates]))
    later = np.tri(len(paths), k=-1, dtype=bool)
    same = fingers[:, None] == fingers
    assert equal_error_rate(scores[later & same], scores[later & ~same]) < bound
    assert np.mean(scores[later & ~same] >= 3) < 2e-3
    assert scores.diagonal().min() > 6


def test_synthetic_takes_match_their_person_alone():
    first, second = (
        [extractor.extract(extractor.synthesize(person, take)) for person in range(6)] for take in (0, 1)
    )
    scores = extractor.curves[""].score(np.array([extractor.compare(each, first) for each in second]))
    assert scores.diagonal().min() > 6
    assert scores[~np.eye(6, dtype=bool)].max() < 3


def test_every_stage_is_shown():
    with watching_stages() as stages:
        extractor.extract(extractor.synthesize(0, 0))
    assert list(stages) == ["ridges", "outline", "flow", "period", "contact", "clarity", "minutiae"]
