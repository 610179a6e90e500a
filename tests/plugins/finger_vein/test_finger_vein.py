from contextlib import suppress

import cv2
import numpy as np
import pytest

from benchmarks.conditions.sensor_dirt import glare
from biomux.sdk import Unusable
from biomux_plugins.finger_vein import VeinExtractor
from biomux_plugins.finger_vein.region import finger_outline
from tests.plugins.common.line_traits import LineTraitChecks, bent, read, spread, warped
from tests.shared import captures


def rolled(grey, degrees):
    """The finger turned about its own axis, as a cylinder."""
    (upper, lower), _ = finger_outline(grey)
    y, x = np.indices(grey.shape, dtype=np.float32)
    middle, radius = (upper + lower) / 2, (lower - upper) / 2
    around = np.arcsin(np.clip((y - middle) / radius, -1, 1)) + np.radians(degrees)
    around = np.where(
        abs(around) > 1.2, np.sign(around) * 2.4 - around, around
    )  # mirrors what was out of view
    source = np.where(abs(y - middle) < 0.95 * radius, middle + radius * np.sin(around), y)
    return cv2.remap(grey, x, source.astype(np.float32), cv2.INTER_CUBIC)


class TestVein(LineTraitChecks):
    extractor = VeinExtractor(None)
    folder = "finger_vein/sdumla"
    stages = LineTraitChecks.stages | {"outline"}

    def test_error_rate(self):
        assert self.error_rate(self.folder, subjects=24) < 0.02

    def test_the_outline_follows_the_finger(self):
        (upper, lower), _ = finger_outline(self.extractor.synthesize(0, 0).grey)
        half_width = np.linspace(70, 58, 320)
        assert upper == pytest.approx(120 - half_width, abs=3)
        assert lower == pytest.approx(120 + half_width, abs=3)

    def test_shift_tilt_and_bending(self):
        for grey in spread(self.folder, 4):
            assert self.score(grey, warped(grey, (25, 12), degrees=6)) > 10
            assert self.score(grey, bent(grey, sag=20)) > 10

    @pytest.mark.parametrize("degrees", [-40, 20, 40])
    def test_roll(self, degrees):
        for grey in spread(self.folder, 4):
            assert self.score(grey, rolled(grey, degrees)) > 10

    def test_a_real_roll_that_leaves_half_of_the_finger_in_view(self):
        first, second = (read(captures(f"{self.folder}/085-R-middle/{take}.png")).grey for take in (4, 6))
        assert self.score(first, second) > 4

    def test_the_outline_of_a_lamp_is_no_likeness(self):
        lit = []
        for grey in spread(self.folder, 30):
            with suppress(Unusable):
                lit.append(self.template(glare(grey, 2)))
        assert len(lit) > 25
        assert max(self.scores(probe, lit[:at]).max() for at, probe in enumerate(lit) if at) < 3

    def test_an_upright_finger(self):
        for grey in spread(self.folder, 2):
            assert self.score(grey, np.rot90(grey, -1)) > 15

    def test_too_much_light_gives_a_hint_and_then_a_refusal(self):
        grey = spread(self.folder, 1)[0]
        middle = grey[90:150]
        some, most = (np.minimum(grey, np.percentile(middle, share)).astype(np.uint8) for share in (50, 0))
        assert [hint.reason for hint in self.template(some).hints] == ["GLARE"]
        assert self.refusal(most) == "OVEREXPOSED"
