"""A gallery's own templates protect it, here for a plugin that has no defence of its own."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from biomux.engine.matching.cohort import COHORT_SIZE, GalleryCohort
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.media.images import decode_image
from biomux.serving.subprocess_server import running_server
from biomux.storage.values import Policy
from biomux_client import captures
from tests.harness import biomux, outcome, people
from tests.shared import ROOT
from tests.storage.replica import replica, save

TRAIT = "periocular"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copy(ROOT / "examples/periocular/biomux_periocular.py", site)
    (site / "eyes-1.dist-info").mkdir()
    (site / "eyes-1.dist-info/METADATA").write_text("Name: eyes\nVersion: 1\n")
    (site / "eyes-1.dist-info/entry_points.txt").write_text("[biomux]\nperiocular = biomux_periocular\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        yield site


@pytest.fixture(scope="module")
def server(site, tmp_path_factory):
    with running_server(
        tmp_path_factory.mktemp("data"), plugins="periocular fusion", watch_seconds=3600
    ) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def calibrated(server, client, gallery, tmp_path):
    """On a plain folder of strangers, whom no test uses."""
    for number, files in enumerate(people("iris/casia-interval")[100:]):
        shutil.copyfile(files[0], tmp_path / f"{number}{files[0].suffix}")
    printed = biomux("calibrate", tmp_path, "--trait", TRAIT, "--gallery", gallery, server=server)
    assert printed.status == 0, printed
    client.update_gallery(gallery, skip_lockout=True)
    return gallery


def eye(person):
    return decode_image(people("iris/casia-interval")[person][0].read_bytes()).grey


def sent(pixels):
    return captures.frame(TRAIT, pixels.clip(0, 255).astype(np.uint8), "grey")


def behind_dirt(person):
    pixels = eye(person)
    dirt = np.kron(np.random.default_rng(0).normal(0, 30, (20, 20)), np.ones((20, 20)))
    return sent(pixels + dirt[: pixels.shape[0], : pixels.shape[1]])


def test_a_dirty_sensor_is_noticed_from_the_first_few_subjects(client, calibrated):
    def strangers(call):
        return [outcome(call(behind_dirt(person), gallery=calibrated)) for person in range(20, 80)]

    def verify(probe, **options):
        return client.verify("p0", probe, false_match_rate=1e-2, **options)

    client.enroll("p0", behind_dirt(0), gallery=calibrated)
    assert strangers(verify).count("MATCH p0") > 20
    for person in range(1, 6):
        client.enroll(f"p{person}", behind_dirt(person), gallery=calibrated)
    verified = strangers(verify)
    assert verified.count("MATCH p0") <= 2 and verified.count("NO_MATCH NOT_DISTINCTIVE") > 20
    assert outcome(verify(behind_dirt(0), gallery=calibrated)) == "MATCH p0"
    assert not [each for each in strangers(client.identify) if each.startswith("MATCH")]


def test_one_enrollment_that_resembles_everyone_is_discounted_among_many_good_ones(client, calibrated):
    def matches(subject):
        probes = (sent(eye(person)) for person in range(50, 100))
        return sum(
            bool(client.verify(subject, each, gallery=calibrated, false_match_rate=0.1).subject)
            for each in probes
        )

    client.enroll(
        "average", sent(np.mean([eye(person) for person in range(100, 160)], axis=0)), gallery=calibrated
    )
    assert matches("average") > 12
    for person in range(50):
        client.enroll(f"p{person}", sent(eye(person)), gallery=calibrated)
    assert matches("average") <= 5
    assert outcome(client.verify("p7", sent(eye(7)), gallery=calibrated, false_match_rate=1e-2)) == "MATCH p7"


def test_one_person_under_many_ids_still_matches(client, calibrated):
    for number in range(6):
        client.enroll(f"copy-{number}", sent(eye(0)), gallery=calibrated)
    assert (
        outcome(
            client.verify(
                "copy-3",
                sent(eye(0) + np.random.default_rng(0).normal(0, 4, eye(0).shape)),
                gallery=calibrated,
                false_match_rate=1e-2,
            )
        )
        == "MATCH copy-3"
    )


def test_a_neighbour_who_is_deleted_during_a_search_does_not_shrink_the_population(tmp_path, monkeypatch):
    with replica(tmp_path) as store:
        store.galleries.create("g", Policy())
        for seed in range(40):
            save(store, str(seed), seed)
        gallery = store.galleries.get("g")
        index, mate = store.indexes.current(gallery), store.subjects.get(gallery, "0")
        monkeypatch.setattr(index, "subjects", lambda *asked, load=index.subjects: load(*asked)[:-1])
        reference = TemplateSet(SimpleNamespace(space="t/1"), "", [mate.entries[0].template])
        cohort = GalleryCohort(store.indexes, store.subjects)
        others, population = cohort._neighbours(SimpleNamespace(gallery=gallery), reference, mate)
    assert (len(others), population) == (COHORT_SIZE - 1, 39)
