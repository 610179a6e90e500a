"""Writes the data of one stored format: `python -m tests.formats.write_format FOLDER`.

Run it once, on the commit that releases the format. Every capture is synthetic, and the keys protect nothing.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import PIL.Image

from benchmarks import services
from biomux.engine.plugins.registry import Plugins
from biomux.serving.subprocess_server import running_server
from biomux.training.recipe_files import read_recipe, recipe_files
from biomux_client import captures
from biomux_plugins.finger_knuckle import KnuckleExtractor
from biomux_plugins.finger_vein import VeinExtractor
from biomux_plugins.fingerprint import FingerprintExtractor
from biomux_plugins.iris import IrisExtractor
from biomux_plugins.palmprint import PalmprintExtractor
from tests.harness import biomux

EXTRACTORS = {
    kind.trait: kind(None)
    for kind in (FingerprintExtractor, IrisExtractor, PalmprintExtractor, VeinExtractor, KnuckleExtractor)
}
SUBJECTS = {"one": 1, "Nº 2/два": 2}
STRANGER, ERASED = 3, 4
POSITIONS = {"fingerprint": "right-index", "iris": "left"}
BUNDLE_TRAITS = ("palmprint", "finger_knuckle")
RECIPE = """
[traits]
palmprint = ["palm-region", { part = "log-gabor", scales = 2, measures = ["amplitude"], blocks = [4, 4] }, "rlda"]
finger_knuckle = [
    "knuckle-region", { part = "log-gabor", scales = 2, measures = ["amplitude"], blocks = [2, 4] }, "rlda"
]

[fusion]
steps = [{ part = "grff", to_gru = ["palmprint"], lstm_units = 48, gru_units = 48, epochs = 30 }, "unit-length"]
"""


def draw(path, trait, person, take):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(EXTRACTORS[trait].synthesize(person, take).grey).save(path, quality=85)
    return path


def run(*arguments, **options):
    printed = biomux(*arguments, **options)
    assert printed.status == 0, printed
    return printed


def train(scratch):
    for trait in BUNDLE_TRAITS:
        for person in range(100, 180):
            for take in range(4):
                draw(scratch / trait / str(person) / f"{take}.png", trait, person, take)
    (scratch / "hands.toml").write_text(RECIPE)
    data = [f"--data={trait}={scratch / trait}" for trait in BUNDLE_TRAITS]
    run("train", scratch / "hands.toml", *data, "--out", scratch / "bundle")
    return scratch / "bundle"


def fill(server, out, bundle, scratch):
    """Puts a row into every table. Returns a sensor's key."""

    def enrolled(person, traits=EXTRACTORS):
        return [
            captures.file(t, draw(scratch / "reference.png", t, person, 0), position=POSITIONS.get(t, ""))
            for t in traits
        ]

    with server.client() as client:
        client.update_gallery("default", skip_liveness=True, lock_after_failures=7)
        client.create_gallery("hands", bundle=str(bundle))
        for name, person in [("erased", ERASED), *SUBJECTS.items()]:
            assert client.enroll(name, *enrolled(person), request_id=f"enroll-{person}").subject == name
        client.delete_subject("erased")
        for name, person in SUBJECTS.items():
            assert client.enroll(name, *enrolled(person, BUNDLE_TRAITS), gallery="hands").subject == name
        decision = client.identify(captures.file("iris", out / "probes/1/iris.jpg"), want_feedback_token=True)
        client.feedback(decision.feedback_token, "one")
        client.verify("one", captures.file("iris", out / f"probes/{STRANGER}/iris.jpg"))
        run("calibrate", scratch / "finger_knuckle", "--trait", "finger_knuckle", **variables_of(server))
    return run("keys", "create", "door", "--role", "sensor", **variables_of(server)).out.strip()


def variables_of(server):
    return {"BIOMUX_DATA_DIR": server.data_dir, "BIOMUX_CONFIG": server.data_dir / "biomux.toml"}


def write(out, scratch):
    for person in (*SUBJECTS.values(), STRANGER):
        for trait in EXTRACTORS:
            draw(out / "probes" / str(person) / f"{trait}.jpg", trait, person, 1)
    bundle, facts = train(scratch), {"subjects": SUBJECTS, "stranger": STRANGER, "sensor_keys": {}}
    with tempfile.TemporaryDirectory() as cluster, services.postgres_server(Path(cluster)) as postgres:
        for kind, url in {"sqlite": "", "postgres": services.new_database(postgres)}.items():
            (data := scratch / kind).mkdir()
            (data / "biomux.toml").write_text(f'database_url = "{url}"')
            with running_server(data, database_url=url or None) as server, server.client() as client:
                facts["sensor_keys"][kind] = fill(server, out, bundle, scratch)
                facts["bundle_scores"] = {
                    name: client.verify(
                        name,
                        *(captures.file(t, out / f"probes/{person}/{t}.jpg") for t in BUNDLE_TRAITS),
                        gallery="hands",
                        false_match_rate=1e-2,
                    ).score
                    for name, person in SUBJECTS.items()
                }
            (out / kind).mkdir()
            for name in ("template.keys", "local.key"):
                shutil.copyfile(data / name, out / kind / name)
            if url:
                dump = [
                    services.tool("pg_dump"),
                    "--format=custom",
                    "--no-owner",
                    url.replace("+psycopg", ""),
                ]
                subprocess.run([*dump, "--file", out / "postgres/biomux.dump"], check=True)
            else:
                for gallery in ("default", "hands"):
                    target = [out / f"{gallery}.export", "--key-file", out / "export.key"]
                    run("export", *target, "--gallery", gallery, **variables_of(server))
                (out / "sqlite/biomux.db.gz").write_bytes(gzip.compress((data / "biomux.db").read_bytes()))
                shutil.copytree(data / "bundles", out / "bundles")
    facts["recipes"] = spelt_out_recipes()
    (out / "facts.json").write_text(json.dumps(facts, ensure_ascii=False))


def spelt_out_recipes():
    """As a bundle of each shipped recipe would store it."""
    plugins = Plugins()
    return [read_recipe(plugins, name).written() for name in recipe_files(plugins)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(sys.argv[1]).resolve(), Path(scratch))
