"""Third-party plugins, sound and faulty, in a real server."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from biomux.sdk import hooks
from biomux.serving.subprocess_server import running_server
from biomux_client import CallError, Client, captures
from tests.engine import faulty_plugins as faults
from tests.harness import biomux, drawn, eventually, health, iris, metrics, outcome, refused
from tests.shared import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, ROOT / "examples/periocular"], check=True)
    shutil.copy(faults.__file__, site)
    (site / "broken.py").write_text("import a_library_that_is_missing\n")
    (site / "usurper.py").write_text("from biomux_plugins.iris import biomux_extractors\n")
    (site / "faulty-1.dist-info").mkdir()
    (site / "faulty-1.dist-info/METADATA").write_text("Name: faulty\nVersion: 1\n")
    (site / "faulty-1.dist-info/entry_points.txt").write_text(
        "[biomux]\nmoody = faulty_plugins\nbroken = broken\nusurper = usurper\n"
    )
    return site


@pytest.fixture(scope="module")
def server(site, tmp_path_factory):
    """It has no models, either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        folder = tmp_path_factory.mktemp("plugged")
        with running_server(folder, models_dir=folder / "none", max_queue=12) as running:
            yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        yield connected


def moody(fault):
    return captures.frame("moody", np.full((2, 2), fault, np.uint8), "grey")


def test_an_installed_plugin_is_calibrated_served_and_fused(server, client, gallery, site, tmp_path):
    def eye(person, take):
        return captures.file("periocular", iris(person, take).file)

    for person in range(40):
        (tmp_path / str(person)).mkdir()
        for take in range(3):
            (tmp_path / f"{person}/{take}.jpg").write_bytes(iris(50 + person, take).file)
    for person in range(3):
        client.enroll(f"p{person}", eye(person, 0), iris(person), gallery=gallery)
    guessed = client.identify(eye(1, 0), gallery=gallery)
    assert outcome(guessed) == "MATCH p1" and guessed.calibration.provisional
    printed = biomux(
        "calibrate", tmp_path, "--trait", "periocular", "--gallery", gallery, server=server, PYTHONPATH=site
    )
    assert printed.status == 0, printed.err
    fitted = client.identify(eye(1, 1), iris(1, 1), gallery=gallery)
    assert outcome(fitted) == "MATCH p1" and not fitted.calibration.provisional
    assert [each.trait for each in fitted.candidates[0].traits] == ["periocular", "iris"]
    assert f"periocular-{gallery}" in fitted.calibration.name


def test_a_gallery_can_choose_a_plugins_fuser(client, gallery):
    client.update_gallery(gallery, fuser="weakest")
    client.enroll("a", moody(faults.SOUND), drawn(1), gallery=gallery)
    decision = client.verify("a", moody(faults.SOUND), drawn(2), gallery=gallery)
    assert decision.score == min(each.score for each in decision.candidates[0].traits) < 4


def test_a_plugin_that_fails_to_load_takes_down_only_itself(server, client):
    assert "a_library_that_is_missing" in server.traits["broken"]
    assert "already has the name 'iris'" in server.traits["usurper"]
    assert (health(server), health(server, "biomux.trait.broken")) == ("SERVING", "NOT_SERVING")
    with refused("FAILED_PRECONDITION", "PLUGIN_NOT_LOADED"):
        client.identify(captures.file("broken", b""))
    assert outcome(client.compare([drawn(1)], [drawn(1, 1)])) == "MATCH"


def test_a_missing_model_disables_its_trait_loudly(server, client):
    assert "biomux models pull" in server.traits["face"]
    assert health(server, "biomux.trait.face") == "NOT_SERVING"
    assert metrics(server, "biomux_trait_ready", trait="face") == [0]
    with refused("FAILED_PRECONDITION", "MODEL_MISSING"):
        client.identify(drawn(1), captures.file("face", b""))


@pytest.mark.parametrize("fault", [faults.THROWS, faults.NAN_KEY, faults.NAN_QUALITY])
def test_a_faulty_template_is_an_error_and_is_never_stored(client, gallery, fault):
    with refused("INTERNAL", "PLUGIN_FAILED"):
        client.enroll("a", drawn(1), moody(fault), gallery=gallery)
    assert client.get_gallery(gallery).revision == 0
    assert outcome(client.enroll("a", moody(faults.SOUND), gallery=gallery)) == "ENROLLED a"


def test_a_faulty_comparison_is_an_error_and_not_a_no_match(client, gallery):
    client.enroll("a", moody(faults.SOUND), gallery=gallery)
    with refused("INTERNAL", "PLUGIN_FAILED"):
        client.identify(moody(faults.NAN_SIMILARITY), gallery=gallery)


def test_an_enrollment_past_its_deadline_stores_nothing(server, client, gallery):
    done = sum(metrics(server, "biomux_stage_seconds_count", stage="extract:moody"))
    with (
        Client(server.address, server.key, timeout=0.2) as hasty,
        refused("DEADLINE_EXCEEDED", "DEADLINE_EXCEEDED"),
    ):
        hasty.enroll("late", moody(faults.SLOW), gallery=gallery)
    eventually(lambda: sum(metrics(server, "biomux_stage_seconds_count", stage="extract:moody")) > done)
    client.enroll("in time", moody(faults.SLOW), gallery=gallery)
    assert [subject.id for subject in client.list_subjects(gallery=gallery)] == ["in time"]


def test_a_full_queue_sheds_load(client, gallery):
    def call(_):
        try:
            return outcome(client.identify(moody(faults.SLOW), gallery=gallery))
        except CallError as error:
            return f"{error.code.name} {error.reason}"

    with ThreadPoolExecutor(60) as pool:
        assert set(pool.map(call, range(60))) == {"NO_MATCH NOBODY_ENROLLED", "RESOURCE_EXHAUSTED QUEUE_FULL"}


def test_the_allow_list_keeps_other_plugins_out(site):
    listed = biomux("plugins", "--json", PYTHONPATH=site, BIOMUX_PLUGINS="fusion, periocular").json["plugins"]
    assert [(each["name"], each["fault"]) for each in listed] == [("fusion", ""), ("periocular", "")]


def test_every_hook_is_documented():
    page = (ROOT / "docs/plugins.md").read_text()
    assert [name for name in vars(hooks) if name.startswith("biomux_") and f"`{name}" not in page] == []
