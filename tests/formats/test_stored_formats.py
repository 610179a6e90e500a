"""What a released Biomux stored opens whole, and its people still match. `write_format.py` made the data."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks import services
from biomux.engine.plugins.registry import Plugins
from biomux.sdk.recipes import Recipe
from biomux.serving.subprocess_server import running_server
from biomux_client import Client, captures
from tests.harness import biomux, outcome, people
from tests.shared import ROOT

FORMAT_1 = ROOT / "tests/formats/format_1"
FORMAT_1_COMMIT = "6328b6b"
FACTS = json.loads((FORMAT_1 / "facts.json").read_text())
TRAITS = ["fingerprint", "iris", "palmprint", "finger_vein", "finger_knuckle"]


def probe(person, trait, **options):
    return captures.file(trait, FORMAT_1 / f"probes/{person}/{trait}.jpg", **options)


def assert_everyone_matches(client):
    assert [each.id for each in client.list_subjects()] == sorted(FACTS["subjects"])
    gallery = client.get_gallery()
    assert (gallery.skip_liveness, gallery.lock_after_failures, gallery.subject_count) == (True, 7, 2)
    for name, person in FACTS["subjects"].items():
        stored = {each.trait: (each.position, each.outdated) for each in client.get_subject(name).templates}
        assert stored == dict.fromkeys(TRAITS, ("", False)) | {
            "fingerprint": ("right-index", False),
            "iris": ("left", False),
        }
        for trait in TRAITS:
            assert outcome(client.identify(probe(person, trait))) == f"MATCH {name}", trait
            assert outcome(client.verify(name, probe(person, trait))) == f"MATCH {name}", trait
    for trait in TRAITS:
        assert outcome(client.identify(probe(FACTS["stranger"], trait))) == "NO_MATCH", trait
    assert client.identify(probe(1, "finger_knuckle")).calibration.name.startswith("finger_knuckle-default-")
    assert_the_bundle_scores_as_it_did(client, "hands")


def assert_the_bundle_scores_as_it_did(client, gallery):
    for name, person in FACTS["subjects"].items():
        hand = probe(person, "palmprint"), probe(person, "finger_knuckle")
        decision = client.verify(name, *hand, gallery=gallery, false_match_rate=1e-2)
        assert outcome(decision) == f"MATCH {name}"
        assert decision.score == pytest.approx(FACTS["bundle_scores"][name], abs=0.05)


@pytest.fixture
def data_dir(tmp_path):
    shutil.copytree(FORMAT_1 / "bundles", tmp_path / "bundles")
    return tmp_path


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_database_opens_whole(data_dir, kind, request):
    shutil.copytree(FORMAT_1 / kind, data_dir, dirs_exist_ok=True)
    url = request.getfixturevalue("postgres_url") if kind == "postgres" else ""
    if url:
        restore = [services.tool("pg_restore"), "--no-owner", "--dbname", url.replace("+psycopg", "")]
        subprocess.run([*restore, data_dir / "biomux.dump"], check=True)
    else:
        (data_dir / "biomux.db").write_bytes(gzip.decompress((data_dir / "biomux.db.gz").read_bytes()))
    # Before a server starts, since it would prune the old events.
    log = biomux("audit", "--days", 36500, "--json", BIOMUX_DATA_DIR=data_dir, BIOMUX_DATABASE_URL=url).out
    actions = {json.loads(line)["action"] for line in log.splitlines()}
    assert {"Enroll", "DeleteSubject", "Feedback", "CreateKey door as sensor"} <= actions
    with running_server(data_dir, database_url=url or None) as server, server.client() as client:
        assert_everyone_matches(client)
        with Client(server.address, FACTS["sensor_keys"][kind]) as door:
            assert outcome(door.identify(probe(1, "iris"))) == "MATCH one"
        newcomer = probe(FACTS["stranger"], "iris")
        assert outcome(client.enroll("new", newcomer)) == "ENROLLED new"
        assert outcome(client.identify(newcomer)) == "MATCH new"


def test_an_export_is_restored_whole(data_dir):
    for gallery in ("default", "hands"):
        export = [FORMAT_1 / f"{gallery}.export", "--key-file", FORMAT_1 / "export.key"]
        assert biomux("restore", *export, "--json", BIOMUX_DATA_DIR=data_dir).json["subjects"] == 2
    with running_server(data_dir) as server, server.client() as client:
        assert_everyone_matches(client)


def test_a_bundle_serves_a_new_gallery(client):
    (bundle,) = (FORMAT_1 / "bundles").iterdir()
    client.create_gallery("on-format-1", bundle=str(bundle))
    hands = {n: [probe(n, "palmprint"), probe(n, "finger_knuckle")] for n in (1, FACTS["stranger"])}
    client.enroll("one", *hands[1], gallery="on-format-1")
    found = [
        client.identify(*hand, gallery="on-format-1", false_positive_rate=1e-2) for hand in hands.values()
    ]
    client.delete_gallery("on-format-1", force=True)
    assert list(map(outcome, found)) == ["MATCH one", "NO_MATCH"]


@pytest.mark.parametrize("stored", FACTS["recipes"], ids=lambda stored: stored["name"])
def test_every_part_and_option_that_a_bundle_may_name_is_still_known(stored):
    assert Recipe.read(stored, Plugins().parts()).name == stored["name"]


def test_real_faces_and_voices_that_the_release_enrolled_still_match(tmp_path, models, monkeypatch):
    """Their templates can't be committed, so the released code is taken from git and run."""
    source = subprocess.run(["git", "archive", FORMAT_1_COMMIT], cwd=ROOT, capture_output=True)
    if source.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=source.stdout, check=True)
    files = {"face": people("face/vidtimit")[:8], "voice": people("voice/librispeech", 8)[:3]}
    subjects = {f"{trait}-{n}": (trait, each) for trait in files for n, each in enumerate(files[trait])}
    settings = {"models_dir": models, "plugins": "face voice fusion"}
    with monkeypatch.context() as release:
        packages = (str(tmp_path / folder) for folder in ("server", "plugins", "clients"))
        release.setenv("PYTHONPATH", os.pathsep.join(packages))
        where = subprocess.check_output([sys.executable, "-c", "import biomux; print(biomux.__file__)"])
        assert where.decode().startswith(str(tmp_path))
        with running_server(tmp_path / "data", **settings) as server, server.client() as client:
            client.update_gallery("default", skip_liveness=True)
            for name, (trait, takes) in subjects.items():
                assert client.enroll(name, captures.file(trait, takes[0])).subject == name
            for name in ("lone\xa0one", "twin\xa0one", "twin one"):
                client.enroll(name, captures.file("face", people("face/vidtimit")[9][0]))
    with running_server(tmp_path / "data", **settings) as server, server.client() as client:
        for name, (trait, takes) in subjects.items():
            probes = [captures.file(trait, take) for take in takes[-2:]]
            assert outcome(client.verify(name, *probes)) == f"MATCH {name}"
        found = [client.get_subject(name).id for name in ("lone one", "twin\xa0one", "twin one")]
        assert found == ["lone\xa0one", "twin\xa0one", "twin one"]
