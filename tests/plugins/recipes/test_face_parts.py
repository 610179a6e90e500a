"""The parts of the two face recipes, against their definitions and other implementations."""

import cv2
import numpy as np
import pytest
from scipy.special import expit
from skimage.feature import local_binary_pattern
from skimage.filters import sato
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import normalized_mutual_info_score

from biomux.engine.plugins.registry import Plugins
from biomux.errors import InvalidRequest, Unusable
from biomux.evidence.blinks import has_blink
from biomux.media.audio import decode_audio
from biomux.sdk import Audio, Examples, Image, State, Training, unit
from biomux.sdk.recipes import Recipe
from biomux.training.recipe_files import read_recipe
from biomux_plugins.recipes.networks import tuning
from biomux_plugins.recipes.parts.descriptors.cepstra import Cqcc, Pncc, SpectralFlux, constant_q_power
from biomux_plugins.recipes.parts.descriptors.patterns import BinaryPatterns
from biomux_plugins.recipes.parts.descriptors.phases import LogGaborPhase
from biomux_plugins.recipes.parts.descriptors.sato import Sato
from biomux_plugins.recipes.parts.learners.baselines import Mixtures, RandomForest
from biomux_plugins.recipes.parts.learners.elm import ExtremeLearning
from biomux_plugins.recipes.parts.learners.ensemble import Ensemble
from biomux_plugins.recipes.parts.optimisers.binary import Bats, Genetic
from biomux_plugins.recipes.parts.optimisers.manta_rays import MantaRays, SelfImprovedMantaRays
from biomux_plugins.recipes.parts.optimisers.rivals import BaldEagles, Coots, HenryGas
from biomux_plugins.recipes.parts.regions.cascades import ViolaJones
from biomux_plugins.recipes.parts.regions.shapes.labels import fit_to_learn_from, labelled, read_landmarks
from biomux_plugins.recipes.parts.regions.shapes.points import (
    EYES,
    POINTS,
    Pose,
    ShapeModel,
    eye_aspect_ratios,
)
from biomux_plugins.recipes.parts.regions.speech import Notch, SpeechOnly
from biomux_plugins.recipes.parts.selection.fisher import FisherInformation
from biomux_plugins.recipes.parts.selection.wrapper import Wrapper
from tests.harness import voice

NONE, RATE = State(), 16_000
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(96, 96)).astype(np.float32), (0, 0), 1.5)


@pytest.fixture
def training(tmp_path):
    return Training(0, tmp_path / "step.checkpoint")


def tone(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(2 * RATE) / RATE).astype(np.float32)


def planted(people=12, takes=6, telling=16, idle=48, noise=0.7):
    """Only the first columns say who it is."""
    random, labels = np.random.default_rng(1), np.tile(np.arange(people), takes)
    features = random.normal(size=(len(labels), telling + idle))
    features[:, :telling] = random.normal(size=(people, telling))[labels] + noise * features[:, :telling]
    return features.astype(np.float32), labels


def test_sato_agrees_with_scikit_image():
    ours = Sato(sigmas=(2, 3)).apply(TEXTURE, NONE)[16:-16, 16:-16]
    theirs = sato(TEXTURE, (2, 3))[16:-16, 16:-16]
    assert np.abs(ours - theirs).mean() < 0.1 * theirs.mean()


def test_lbp_has_the_histogram_that_scikit_image_gives():
    ours = BinaryPatterns(radius=2, blocks=(1, 1)).apply(TEXTURE, NONE) ** 2
    codes = local_binary_pattern(np.round(TEXTURE * 1e5).astype(int), 8, 2, "nri_uniform").astype(int)
    assert np.abs(np.sort(ours) - np.sort(np.bincount(codes.ravel()) / codes.size)).sum() < 0.1


def test_the_phase_turns_over_with_half_a_wave():
    step, wave = LogGaborPhase(shortest=32), np.tile(np.sin(np.arange(256) * np.pi / 16), (64, 1))
    assert unit(step.apply(wave, NONE)) @ unit(step.apply(np.roll(wave, 16, axis=1), NONE)) < -0.99


def test_the_shape_model_finds_a_planted_mode_and_ignores_pose_and_outliers():
    random = np.random.default_rng(0)
    base, mode = random.normal(size=(2, POINTS, 2)).view(complex)[..., 0]
    amounts = random.normal(0, 0.1, (200, 1))
    posed = (base + amounts * mode) * random.normal(size=(200, 2)).view(complex) + 50j
    model = ShapeModel.of(posed, 1, 0.1)
    assert abs(np.corrcoef(model.parameters(posed)[:, 0], amounts[:, 0])[0, 1]) > 0.99
    assert abs(model.parameters(model.constrained(base + mode))[0]) == pytest.approx(3, abs=0.05)

    def error(trimmed):
        mean = ShapeModel.of(posed, 1, trimmed).mean
        return np.abs(Pose.between(mean, base).to_picture(mean) - base).max()

    posed[:10, 0] += 5 * posed[:10].std(axis=1)
    assert error(0.1) < error(0) / 2


def test_the_eye_aspect_ratio_is_height_over_width():
    shape, eye = np.zeros(POINTS, complex), np.array([0, 3 - 2j, 7 - 1j, 10, 7 + 1j, 3 + 2j])
    shape[EYES] = eye * 3j, eye.real
    assert eye_aspect_ratios(shape) == pytest.approx([0.3, 0])


@pytest.mark.parametrize(
    "row", ["a.jpg,1,2", "a.jpg" + ",x" * 136, "a.jpg" + ",nan" * 136, "a.jpg" + ",1" * 136]
)
def test_bad_landmarks_are_named_by_line(tmp_path, row):
    (tmp_path / "points.csv").write_text(f"file\n{row}\n")
    with pytest.raises(InvalidRequest, match="Line 2"):
        read_landmarks(tmp_path / "points.csv")


def test_landmarks_of_a_missing_picture_are_refused(tmp_path):
    with pytest.raises(InvalidRequest, match=r"gone\.jpg"):
        labelled(tmp_path / "gone.jpg", np.zeros(POINTS))


def test_the_shape_model_never_learns_from_pictures_that_are_kept_back(tmp_path):
    own, kept_back, elsewhere = (tmp_path / name / "1.jpg" for name in ("set/a", "set/b", "other/c"))
    assert fit_to_learn_from([own, own.with_stem("2"), kept_back, elsewhere], [own]) == [own, elsewhere]


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (300, 300)])
def test_a_blank_picture_has_no_face(shape):
    with pytest.raises(Unusable, match="No face"):
        ViolaJones().split(Image(np.zeros(shape, np.uint8)), NONE)


@pytest.mark.parametrize("length", [0, 10, RATE])
def test_silence_is_no_speech(length):
    with pytest.raises(Unusable, match="No speech"):
        SpeechOnly().apply(Audio(np.zeros(length, np.float32), 44_100), NONE)


def test_the_notch_takes_out_hum_and_leaves_the_voice():
    cleaned = Notch().apply(Audio(tone(50) + tone(60) + tone(200), RATE), NONE).samples
    assert np.abs(cleaned - tone(200))[RATE // 2 : -RATE // 2].max() < 0.02


@pytest.mark.parametrize("hertz", [125, 1000, 4000])
def test_a_tone_fills_its_own_constant_q_bin_alike_at_any_pitch(hertz):
    centres = 62.5 * 2 ** (np.arange(168) / 24)
    power = constant_q_power(tone(hertz), centres).mean(axis=1)
    assert centres[power.argmax()] == pytest.approx(hertz)
    assert power.max() == pytest.approx(0.25, rel=0.01)


def test_flux_peaks_where_the_sound_changes():
    flux = SpectralFlux().apply(Audio(np.concatenate([tone(500), tone(2000)]), RATE), NONE)[:, 0]
    assert abs(flux.argmax() - 200) <= 2 and np.median(flux) < 0.01


def test_pncc_ignores_loudness_and_bears_noise_better_than_cqcc():
    clean = SpeechOnly().apply(decode_audio(voice(0).file), NONE).value
    noisy = Audio(clean.samples + np.random.default_rng(0).normal(0, 0.1, len(clean.samples)), RATE)
    assert Pncc().apply(Audio(clean.samples / 20, RATE), NONE) == pytest.approx(
        Pncc().apply(clean, NONE), abs=1e-3
    )

    def harm(step):
        before, after = (step.apply(each, NONE)[:, 1:] for each in (clean, noisy))
        return np.square(after - before).mean() / before.var(axis=0).mean()

    assert harm(Pncc()) < harm(Cqcc()) / 2


def test_the_merit_is_fishers_ratio_plus_normalised_information(training):
    features, labels = planted()
    assert set(FisherInformation(keep=12).choose(features, labels, training)) < set(range(16))
    column = features[:, 0]
    classes = [column[labels == label] for label in range(12)]
    ratio = sum((each.mean() - column.mean()) ** 2 for each in classes) / sum(each.var() for each in classes)
    codes = np.digitize(column, np.histogram_bin_edges(column, 6)[1:-1])
    merit = FisherInformation().merits(features, labels, training.random())[0]
    assert merit == pytest.approx(ratio + normalized_mutual_info_score(labels, codes), rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "within"),
    [(SelfImprovedMantaRays, 1e-3), (MantaRays, 1e-3), (BaldEagles, 1e-3), (Coots, 1e-3), (HenryGas, 0.06)],
)
def test_an_optimiser_finds_a_known_optimum(kind, within):
    """The best of as many random places costs about 0.1."""
    goal = np.linspace(0.15, 0.9, 8)

    def cost(place):
        assert ((place >= 0) & (place <= 1)).all()
        return np.square(place - goal).sum()

    best, history = kind(population=20, iterations=100).minimise(cost, len(goal), np.random.default_rng(0))
    assert cost(best) == history[-1] < within
    assert history == sorted(history, reverse=True) and len(history) == 100


@pytest.mark.parametrize("kind", [Bats, Genetic])
def test_a_binary_optimiser_finds_a_hidden_pattern_and_planted_features(kind, training):
    goal = np.arange(48) % 3 == 0
    search = kind(population=20).minimise(lambda place: np.sum((place > 0.5) != goal), 48, training.random())
    assert search.history[-1] <= 2
    wrapper = Wrapper(optimiser=kind(iterations=15), classifier=ExtremeLearning(neurons=300), runs=8)
    chosen = set(wrapper.choose(*planted(people=30), training))
    assert set(range(16)) <= chosen and len(chosen) <= 24


@pytest.mark.parametrize(
    "classifier", [ExtremeLearning(), RandomForest(), Mixtures()], ids=lambda each: each.name
)
def test_a_classifier_names_new_takes_of_its_people(classifier, training):
    features, labels = planted(idle=0, noise=0.4)
    state = State(classifier.fit(Examples(features[12:], labels[12:]), training).arrays)
    assert [classifier.scores(value, state).argmax() for value in features[:12]] == list(range(12))


def test_the_elm_solves_by_the_pseudo_inverse(training):
    (features, labels), elm = planted(), ExtremeLearning(neurons=40, ridge=1e-6)
    arrays = elm.fit(Examples(features, labels), training).arrays
    hidden = expit((features[:, arrays["sources"]] * arrays["weights"]).sum(axis=2) + arrays["biases"])
    expected = np.linalg.pinv(hidden - hidden.mean(axis=0)) @ np.eye(12)[labels]
    assert arrays["outputs"] == pytest.approx(expected, abs=0.01)


def test_the_forest_votes_as_scikit_learn_does(training):
    (features, labels), forest = planted(), RandomForest(trees=20)
    state = State(forest.fit(Examples(features[12:], labels[12:]), training).arrays)
    theirs = RandomForestClassifier(20, random_state=0).fit(features[12:], labels[12:])
    assert np.allclose(
        [forest.scores(value, state) for value in features[:12]], theirs.predict_proba(features[:12])
    )


@pytest.mark.parametrize("member", ["bilstm", "dcnn", "lstm", "bigru"])
def test_each_network_learns_and_runs_as_onnx(member, training):
    import onnxruntime

    (features, labels), options = planted(telling=203, idle=0), Ensemble(members=[member], units=16, batch=20)
    learned = options.fit(Examples(features[12:], labels[12:]), training)
    session = onnxruntime.InferenceSession(learned.graphs[member])
    state = State(learned.arrays, {member: lambda batch: session.run(None, {"input_0": batch})})
    assert sum(options.scores(features[at], state).argmax() == at for at in range(12)) >= 11


def test_the_tuners_choice_is_trained_and_a_second_run_repeats_no_trial(training, monkeypatch):
    trained, train = [], tuning.trained_member
    monkeypatch.setattr(tuning, "trained_member", lambda *given: trained.append(given[1]) or train(*given))
    options = Ensemble(members=["dcnn"], tuner=SelfImprovedMantaRays(population=3, iterations=1))
    examples = Examples(*planted(people=6, takes=4))
    notes = options.fit(examples, training).notes
    *trials, final = trained
    assert len(trials) > 3 and final == min(
        trials, key=tuning.ValidationSplit(examples, training).tuning_cost
    )
    assert notes["tuned"]["rate"] == final.rate
    trained.clear()
    assert options.fit(examples, training).notes == notes and trained == [final]


@pytest.mark.parametrize("stand_ins", [{"iris": "face"}, {"voice": "face"}, {"face": "face"}])
def test_a_stand_in_must_be_another_trait_of_the_same_medium(stand_ins):
    plugins = Plugins(None)
    with pytest.raises(ValueError, match="can't stand in"):
        Recipe.read(read_recipe(plugins, "oembas").written() | {"stand_ins": stand_ins}, plugins.parts())


@pytest.mark.parametrize(
    ("ratios", "blink"),
    [
        ([0.3] * 3 + [0.15] + [0.3] * 3, True),
        ([0.2] * 9 + [0.16, 0.1, 0.1, 0.15] + [0.2] * 9, True),
        ([], False),
        ([0.3, 0.25] * 20, False),
        ([0.3] * 9 + [0.1] * 9, False),
        ([0.1] * 9 + [0.3] * 9, False),
        ([0.1, 0.1, 0.4] * 9, False),
        ([0.3] * 9 + [0.1] * 50 + [0.3] * 9, False),
    ],
)
def test_a_blink_is_open_then_briefly_closed_then_open(ratios, blink):
    assert has_blink(ratios) is blink
