"""Selectors, classifiers and the optimiser, on problems whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.papers.selzg import SELECTORS
from biomux.engine.plugins.registry import Plugins
from biomux.sdk import Examples, State, Training
from biomux_plugins.recipes.parts.selection.filters import mutual_information
from biomux_plugins.recipes.parts.selection.ranking import kuncheva_index

PARTS = Plugins(["recipes"]).parts()
TRAINING = Training(0, Path())


def planted(classes=6, each=20, telling=12, width=60, spread=3.0):
    random = np.random.default_rng(0)
    labels, columns = np.repeat(np.arange(classes), each), random.permutation(width)[:telling]
    features = random.normal(size=(len(labels), width))
    features[:, columns] += spread * random.normal(size=(classes, telling))[labels]
    return features.astype(np.float32), labels, columns


@pytest.mark.parametrize("name", SELECTORS)
def test_a_selector_finds_the_planted_features(name):
    features, labels, columns = planted()
    features[:, np.setdiff1d(np.arange(60), columns)[0]] = 7  # a constant must not upset it
    options = {"clusters": 5} if "clusters" in PARTS[name].model_fields else {}
    # LLCFS learns only from neighbourhoods that span clusters, and one of FSV's planes needs few features.
    options |= {"llcfs": {"neighbours": 30}, "fsv": {"planes": 10}}.get(name, {})
    chosen = PARTS[name](keep=8, **options).choose(features, labels, TRAINING)
    assert len(set(chosen)) == 8 and np.isin(chosen, columns).sum() >= 7


def test_mutual_information_is_scikit_learns():
    features, labels, _ = planted()
    codes = np.digitize(features, [-1, 0, 2])
    assert mutual_information(codes, labels) == pytest.approx([mutual_info_score(labels, c) for c in codes.T])


def test_kuncheva_index():
    assert kuncheva_index([np.arange(4), np.arange(4)[::-1]], 10) == 1
    assert kuncheva_index([np.arange(5), np.arange(5, 10)], 10) == -1
    random = np.random.default_rng(0)
    assert kuncheva_index([random.permutation(900)[:300] for _ in range(9)], 900) == pytest.approx(
        0, abs=0.02
    )


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("rlda", LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)),
        ("knn", KNeighborsClassifier(3, metric="cosine", weights=lambda distances: distances**-2)),
        ("svm", SVC(kernel="linear", break_ties=True)),
        ("softmax", LogisticRegression(C=100, max_iter=300)),
    ],
)
def test_a_classifier_decides_as_scikit_learns(name, peer, classes):
    features, labels, _ = planted(classes, spread=0.7)
    classifier = PARTS[name]()
    state = State(classifier.fit(Examples(features[::2], labels[::2]), TRAINING).arrays)
    named = [classifier.scores(row, state).argmax() for row in features[1::2]]
    assert named == peer.fit(features[::2], labels[::2]).predict(features[1::2]).tolist()


def test_hiking_finds_a_known_optimum():
    lowest = np.array([0.2, 0.7, 0.5])
    hiking = PARTS["hiking"](patience=100)
    best, history = hiking.minimise(lambda x: np.sum((x - lowest) ** 2), 3, np.random.default_rng(0))
    assert best == pytest.approx(lowest, abs=0.03)
    assert len(history) == 100 and history == sorted(history, reverse=True)


def test_weighing_quiets_a_trait_that_is_noise():
    features, labels, columns = planted(20, 5, spread=1.0)
    rest = np.delete(features, columns, axis=1)
    values = [{"telling": one, "noise": other} for one, other in zip(features[:, columns], rest, strict=True)]
    weights = PARTS["weigh"](optimiser=PARTS["hiking"]()).fit(Examples(values, labels), TRAINING).arrays
    assert weights["telling"] == 1 and weights["noise"] < 0.4
