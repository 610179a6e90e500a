"""Checks that the palmprint, knuckle and finger vein plugins must all pass."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import combinations

import cv2
import numpy as np
import pytest

from biomux.evidence.rates import equal_error_rate
from biomux.media.images import decode_image
from biomux.sdk import Image, Unusable
from biomux.sdk.stages import watching_stages
from tests.shared import captures

PICTURE_SETS = (
    "face/lfw",
    "face/vidtimit",
    "fingerprint/crossmatch",
    "fingerprint/uareu",
    "fingerprint/fvc2004-db1",
    "fingerprint/fvc2004-db3",
    "iris/casia-interval",
    "palmprint/tongji-roi",
    "palmprint/polyu-hand",
    "finger_vein/sdumla",
    "finger_knuckle/polyu-roi",
    "spoof/nuaa",
    "formats/image",
)


@cache
def files_of(folder):
    return sorted(path for path in captures(folder).rglob("*") if path.is_file())


def read(path):
    return decode_image(path.read_bytes())


def spread(folder, count):
    """Grey pictures from all over a set, each of another subject."""
    files = files_of(folder)
    return [read(path).grey for path in files[:: max(len(files) // count, 1)][:count]]


def warped(grey, shift=(0, 0), degrees=0, scale=1, border=cv2.BORDER_REFLECT):
    height, width = grey.shape
    move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    move[:, 2] += shift
    return cv2.warpAffine(grey, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=border)


def bent(grey, sag):
    """The middle of the picture lower than its ends by `sag` pixels."""
    y, x = np.indices(grey.shape, dtype=np.float32)
    drop = sag * (0.5 - (2 * x / grey.shape[1] - 1) ** 2)
    return cv2.remap(grey, x, y - drop, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


class LineTraitChecks:
    extractor = None
    folder = ""
    stages = frozenset({"region", "relief", "lines", "code"})

    def template(self, pixels):
        return self.extractor.extract(Image(pixels))

    def scores(self, probe, references):
        return self.extractor.curves[""].score(self.extractor.compare(probe, references))

    def score(self, first, second):
        return self.scores(self.template(second), [self.template(first)])[0]

    def refusal(self, pixels):
        with pytest.raises(Unusable) as refused:
            self.template(pixels)
        return refused.value.reason

    def error_rate(self, folder, subjects):
        """The EER of the first subjects of a set, by the benchmark's protocol."""
        files = files_of(folder)[: 6 * subjects]
        templates = [self.extractor.extract(read(path)) for path in files]
        genuine, impostor = [], []
        for index, probe in list(enumerate(files))[1:]:
            for path, score in zip(files, self.scores(templates[index], templates[:index]), strict=False):
                if path.parent != probe.parent:
                    impostor.append(score)
                elif path.name.split("_")[0] != probe.name.split("_")[0]:
                    genuine.append(score)
        return equal_error_rate(np.array(genuine), np.array(impostor))

    def test_other_traits_and_photos_are_refused(self):
        for folder in PICTURE_SETS:
            if not folder.startswith(self.extractor.trait):
                reasons = [self.refusal(grey) for grey in spread(folder, 12)]
                assert reasons.count("WRONG_TRAIT") > len(reasons) / 2, folder

    @pytest.mark.parametrize("shape", [(1, 1), (2, 4000), (60, 3000), (128, 128), (110, 220), (240, 320)])
    def test_blanks_noise_and_ramps_are_refused(self, shape):
        noise = np.random.default_rng(0).normal(size=shape)
        ramp = np.linspace(60, 200, shape[1]) + np.zeros(shape)
        for light in (0 * noise, 255 + 0 * noise, 128 + 3 * noise, 128 + 60 * noise, ramp):
            reason = self.refusal(light.clip(0, 255).astype(np.uint8))
            assert reason in {"TOO_SMALL", "BLANK", "BLURRED", "OVEREXPOSED", "WRONG_TRAIT"}

    def test_random_shapes_match_themselves_or_are_refused(self):
        random = np.random.default_rng(1)
        for _ in range(40):
            blobs = cv2.resize(
                random.normal(size=random.integers(2, 12, 2)), random.integers(48, 400, 2).tolist()
            )
            grey = (random.uniform(0, 200) + blobs * 10 ** random.uniform(0, 3)).clip(0, 255).astype(np.uint8)
            try:
                assert self.score(grey, grey) > 6
            except Unusable as refused:
                assert refused.message.endswith(".")

    def test_a_smear_is_refused(self):
        for grey in spread(self.folder, 4):
            assert self.refusal(cv2.GaussianBlur(grey, (0, 0), 12)) in {"BLURRED", "WRONG_TRAIT"}

    def test_blur_lowers_quality_and_does_not_make_strangers_match(self):
        sharp = spread(self.folder, 12)
        soft = [self.template(cv2.GaussianBlur(grey, (0, 0), 1.3)) for grey in sharp]
        assert np.mean([each.quality for each in soft]) < np.mean([self.template(g).quality for g in sharp])
        assert max(self.scores(first, [second])[0] for first, second in combinations(soft, 2)) < 3

    def test_size_and_file_format_do_not_matter(self):
        grey = spread(self.folder, 1)[0]
        assert self.template(np.dstack([grey] * 3)).features == self.template(grey).features
        jpeg = decode_image(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()).grey
        scale = np.sqrt(12e6 / grey.size)
        for copy in (grey, jpeg, cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)):
            assert self.score(grey, copy) > 15

    def test_batches_and_threads_change_nothing(self):
        pictures = spread(self.folder, 6)
        templates = [self.template(grey) for grey in pictures]
        batch = self.extractor.compare(templates[0], templates)
        with ThreadPoolExecutor(3) as pool:
            singles = pool.map(
                lambda g: self.extractor.compare(templates[0], [self.template(g)])[0], pictures
            )
        assert batch.tolist() == list(singles)
        assert len(self.extractor.compare(templates[0], [])) == 0

    def test_the_key_finds_the_mate(self):
        files = files_of(self.folder)[: 6 * 40]
        first, last = (
            np.array([self.extractor.extract(read(path)).key for path in files[n::6]]) for n in (0, 5)
        )
        assert first.shape[1] <= 512
        assert np.linalg.norm(first, axis=1) == pytest.approx(1, abs=1e-5)
        assert np.mean((last @ first.T).argmax(axis=1) == np.arange(40)) >= 0.85

    def test_synthetic_takes_match_their_own_person_only(self):
        first, second = (
            [self.extractor.extract(self.extractor.synthesize(person, take)) for person in range(8)]
            for take in (0, 1)
        )
        scores = np.array([self.scores(probe, first) for probe in second])
        assert scores.diagonal().min() > 6
        assert scores[~np.eye(8, dtype=bool)].max() < 3

    def test_stages_are_shown(self):
        with watching_stages() as shown:
            self.extractor.extract(self.extractor.synthesize(0, 0))
        assert set(shown) == self.stages
