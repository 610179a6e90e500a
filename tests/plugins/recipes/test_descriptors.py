"""Each descriptor against its definition or another implementation."""

import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from biomux.sdk import Image, State, Unusable
from biomux_plugins.recipes.parts.descriptors.cleaning import Medav, QualityGate
from biomux_plugins.recipes.parts.descriptors.hit_or_miss import find_minutiae
from biomux_plugins.recipes.parts.descriptors.line_tracking import LineTracking
from biomux_plugins.recipes.parts.descriptors.log_gabor import LogGabor
from biomux_plugins.recipes.parts.descriptors.patterns import XorPatterns, completed_patterns
from biomux_plugins.recipes.parts.descriptors.zernike import Zernike, basis, degrees_up_to
from biomux_plugins.recipes.parts.regions.fingerprint_core import find_core

Y, X = np.mgrid[:96, :96]


def texture(seed, sigma=4):
    smooth = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(96, 96)), (0, 0), sigma)
    return (smooth / smooth.std()).astype(np.float32)


def waves(period, degrees):
    angle = np.radians(degrees)
    return np.cos(2 * np.pi * (X * np.cos(angle) + Y * np.sin(angle)) / period)


def test_zernike_magnitudes_survive_a_turn():
    def moments(picture):
        return Zernike(blocks=(1, 1)).apply(picture, State())

    turn = cv2.getRotationMatrix2D((47.5, 47.5), 37, 1)
    turned = cv2.warpAffine(texture(0), turn, (96, 96), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    own, again, other = map(moments, (texture(0), turned, texture(1)))
    assert np.linalg.norm(own - again) < 0.03 * np.linalg.norm(own) < np.linalg.norm(own - other) / 10


def test_zernike_polynomials_are_orthogonal():
    polynomials = basis(200, 200, 8)
    products = polynomials.conj().T @ polynomials * np.count_nonzero(polynomials[:, 0])
    np.testing.assert_allclose(products, np.diag([n + 1 for n, _ in degrees_up_to(8)]), atol=0.15)


@pytest.mark.parametrize(("scale", "orientation"), [(1, 0), (2, 1), (3, 4)])
def test_a_wave_excites_the_log_gabor_filter_of_its_size_and_direction(scale, orientation):
    bank = LogGabor(measures=("amplitude", "energy", "entropy"))
    features = bank.apply(waves(3 * 1.6**scale, 30 * orientation), State()).reshape(3, 5, 6, 64)
    amplitude, energy, entropy = features[:, scale, orientation, 27]
    assert amplitude == features[0, :, :, 27].max() == pytest.approx(np.sqrt(0.5), rel=0.03)
    assert (energy, entropy) == pytest.approx((amplitude**2, -energy * np.log(energy)), rel=0.01)


def test_clbp_signs_are_scikit_images_patterns_and_sizes_ignore_polarity():
    grey = (128 + 30 * texture(0, 1)).astype(np.uint8)
    signs, sizes, centres = completed_patterns(grey, 2)
    assert np.mean((signs == local_binary_pattern(grey, 8, 2))[2:-2, 2:-2]) > 0.98
    _, inverted_sizes, inverted_centres = completed_patterns(255 - grey, 2)
    assert np.mean(sizes == inverted_sizes) > 0.999 and (centres != inverted_centres).all()


def test_lgxp_marks_the_neighbours_half_a_wave_away():
    describe = XorPatterns(orientations=2, shortest=8, radius=4, blocks=(3, 3))
    across = describe.apply(np.cos(2 * np.pi * (X + 0.5) / 8), State()).reshape(2, 9, 16)[0, 4]
    assert across[0b0101] == pytest.approx(1), "right and left differ; above and below do not"


def test_line_tracking_follows_a_dark_line_in_noise():
    line = np.abs(Y - 48 - 10 * np.sin(X / 15))
    locus = LineTracking().apply(0.1 * texture(0, 1) - np.exp(-((line / 2.5) ** 2)), State())
    assert np.mean(line[locus.argmax(axis=0), np.arange(96)] < 2) > 0.9


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("degrees", [0, 70, 200])
def test_hit_or_miss_finds_the_one_minutia(degrees, polarity):
    places = (X - 50 + 1j * (Y - 44)) * np.exp(-1j * np.radians(degrees))
    ys, xs, angles = find_minutiae(polarity * np.cos(2 * np.pi * places.imag / 7 + np.angle(places)), 0)
    assert len(ys) == 1 and np.hypot(ys[0] - 44, xs[0] - 50) <= 2
    assert np.cos(angles[0] - np.radians(degrees)) > np.cos(np.radians(23))
    assert len(find_minutiae(waves(7, degrees), 0)[0]) == 0


def test_the_core_and_turn_of_a_loop_are_found():
    places = X - 40 + 1j * (Y - 55)
    fading = np.exp(-((np.abs(places) / 30) ** 2))
    centre, degrees = find_core(1j * np.exp(1j * np.radians(20)) * places / (np.abs(places) + 0.1) * fading)
    assert (*centre, degrees) == pytest.approx((162, 222, 20), abs=1)


def test_medav_takes_out_specks_and_leaves_the_rest():
    clean = (100 + X // 4).astype(np.uint8)
    speckled = clean.copy()
    speckled[5::10, 5::10] = 255
    assert (Medav().apply(Image(clean), State()).grey == clean).all()
    assert np.abs(Medav().apply(Image(speckled), State()).grey.astype(int) - clean).max() <= 1


def test_the_quality_gate_refuses_hidden_and_flat_regions():
    passed = QualityGate().apply((5 + 3 * texture(0)) * (X < 48), State())
    seen = passed.value[:, :48]
    assert (passed.quality, seen.mean(), seen.std()) == pytest.approx((0.5, 0, 1), abs=1e-4)
    for poor in (texture(0) * (X < 20), np.ones((96, 96))):
        with pytest.raises(Unusable):
            QualityGate().apply(poor, State())
