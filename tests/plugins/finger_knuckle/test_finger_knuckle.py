import cv2
import numpy as np
import pytest

from biomux_plugins.finger_knuckle import KnuckleExtractor
from tests.plugins.common.line_traits import LineTraitChecks, bent, read, spread, warped
from tests.shared import captures


class TestKnuckle(LineTraitChecks):
    extractor = KnuckleExtractor(None)
    folder = "finger_knuckle/polyu-roi"

    def test_error_rate(self):
        assert self.error_rate(self.folder, subjects=24) < 0.013

    @pytest.mark.parametrize("shift", [(55, 0), (-55, 0), (30, 25), (0, -28)])
    def test_large_shifts(self, shift):
        for grey in spread(self.folder, 4):
            assert self.score(grey, warped(grey[1:-1, 1:-1], shift)) > 10

    def test_a_real_offset_that_leaves_little_in_common(self):
        first, last = (read(captures(f"{self.folder}/098-left-index/{n}.jpg")).grey for n in ("s1_3", "s2_9"))
        assert self.score(first, last) > 4

    def test_bending_and_stretching(self):
        for grey in spread(self.folder, 4):
            assert self.score(grey, bent(grey[1:-1, 1:-1], sag=10)) > 10
            assert self.score(grey, grey[:, 10:-10]) > 10

    def test_an_upright_finger(self):
        for grey in spread(self.folder, 2):
            assert self.score(grey, np.rot90(grey, -1)) > 15

    def test_a_palm_in_the_shape_of_a_knuckle_is_refused(self):
        for grey in spread("palmprint/tongji-roi", 20):
            assert self.refusal(cv2.resize(grey, (220, 110))) in {"WRONG_TRAIT", "BLURRED"}
