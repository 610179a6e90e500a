import cv2
import numpy as np
import pytest

from biomux_plugins.palmprint import PalmprintExtractor
from biomux_plugins.palmprint.region import hand_valleys, palm_square
from tests.plugins.common.line_traits import LineTraitChecks, spread, warped

HANDS = "palmprint/polyu-hand"


class TestPalmprint(LineTraitChecks):
    extractor = PalmprintExtractor(None)
    folder = "palmprint/tongji-roi"
    stages = LineTraitChecks.stages | {"hand", "valleys"}

    def test_error_rates(self):
        assert self.error_rate(self.folder, subjects=20) < 0.0015
        assert self.error_rate(HANDS, subjects=20) < 0.005

    @pytest.mark.parametrize(
        ("shift", "degrees", "scale"),
        [((18, -15), 0, 1), ((0, 0), 18, 1), ((8, 8), -15, 1), ((0, 0), 6, 1.1)],
    )
    def test_a_shifted_and_turned_square(self, shift, degrees, scale):
        for grey in spread(self.folder, 4):
            assert self.score(grey, warped(grey, shift, degrees, scale)) > 10

    @pytest.mark.parametrize("degrees", [25, 90, 160, 250])
    def test_a_hand_at_any_angle_and_place(self, degrees):
        for grey in spread(HANDS, 5):
            roomy = np.pad(grey, ((100, 100), (50, 50)))
            assert self.score(grey, warped(roomy, (20, -15), degrees, border=cv2.BORDER_CONSTANT)) > 10

    def test_a_hand_on_a_grey_noisy_background(self):
        for grey in spread(HANDS, 5):
            noise = np.random.default_rng(0).normal(25, 3, grey.shape)
            assert self.score(grey, (0.8 * grey + noise).clip(0, 255).astype(np.uint8)) > 10

    def test_a_thumb_and_a_wrist_do_not_move_the_square(self):
        hand = np.pad(self.extractor.synthesize(0, 0).grey, ((0, 80), (90, 30)), constant_values=10)
        limbs = np.zeros_like(hand)
        cv2.line(limbs, (170, 300), (60, 200), 170, 40)
        cv2.rectangle(limbs, (180, 320), (300, 440), 170, cv2.FILLED)
        assert self.score(hand, np.where(hand > 140, hand, np.maximum(hand, limbs))) > 10

    def test_a_hand_matches_its_own_cropped_square(self):
        for grey in spread(HANDS, 20)[3:6]:
            assert self.score(grey, palm_square(grey, hand_valleys(grey))) > 10

    def test_a_knuckle_in_the_shape_of_a_palm_is_refused(self):
        for grey in spread("finger_knuckle/polyu-roi", 20):
            assert self.refusal(cv2.resize(grey, (128, 128))) == "WRONG_TRAIT"
