"""Recipe files, training and bundles, on made-up pictures."""

import json
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

from biomux.cli.main import main
from biomux.engine.plugins.components import Components
from biomux.media.folders import read_folder
from biomux.sdk import Audio, BiomuxError, Image, Learned, Slot, Step, hookimpl
from biomux.sdk.bundles import MANIFEST, digest_of
from biomux.settings import Settings
from biomux.training.bundling import checkpoints_of, train_bundle
from biomux.training.recipe_files import read_recipe, recipe_files
from tests.shared import ROOT

RECIPE = """
[traits]
"iris:left" = [{ part = "resize", width = 8, height = 8 }, "spy"]
palmprint = [{ part = "resize", width = 16, height = 16 }, { part = "side-by-side", of = ["zernike", "clbp"] }]
[fusion]
steps = ["concatenate", "standardise", { part = "cfs", keep = 50, quick = { keep = 5 } }, "spy", "rlda"]
"""


class Spy(Step):
    name = "spy"
    seen: ClassVar[list] = []
    interrupt: ClassVar[bool] = False

    def fit(self, examples, training):
        if Spy.interrupt and not examples.files:
            raise KeyboardInterrupt
        Spy.seen.append({path.parent.name for path in examples.files})
        return Learned({"mean": examples.stacked.mean(axis=0)})

    def apply(self, value, state):
        return value - state.arrays["mean"]


class Listen(Step):
    name = "listen"
    medium = Audio

    def apply(self, value, state):
        return np.abs(np.fft.rfft(value.samples[:64]))


def components(*parts):
    tools = Components(Settings(plugins=["recipes"]))
    tools.plugins.register(SimpleNamespace(biomux_parts=hookimpl(lambda: parts)), "theirs")
    return tools


def pictures(root, subjects, takes=3, prefix="s"):
    random = np.random.default_rng(len(str(root.name)))
    for subject in range(subjects):
        (root / f"{prefix}{subject}").mkdir(parents=True)
        own = random.uniform(60, 200, (16, 16))
        for take in range(takes):
            pixels = (own + random.normal(0, 8, own.shape)).astype(np.uint8)
            PIL.Image.fromarray(pixels).save(root / f"{prefix}{subject}" / f"{take}.png")
    return read_folder(root)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    (root / "mine.toml").write_text(RECIPE)
    folders = {"iris:left": pictures(root / "eyes", 12), "palmprint": pictures(root / "palms", 20)}
    recipe = read_recipe(components(Spy).plugins, str(root / "mine.toml"))
    Spy.seen.clear()
    facts = train_bundle(recipe, folders, root / "bundle")
    return SimpleNamespace(root=root, folders=folders, recipe=recipe, facts=facts, fitted_on=Spy.seen[0])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def joined(fuser, site, subject, take):
    return fuser.join(
        {
            slot: fuser.extractors[slot].extract(
                Image(np.array(PIL.Image.open(folder.subjects[subject][take])))
            )
            for slot, folder in zip(
                [Slot("iris", "left"), Slot("palmprint")], site.folders.values(), strict=True
            )
        }
    )


def test_another_plugins_part_is_trained_and_served(site):
    fuser = components(Spy).bundle(site.root / "bundle")
    own, other = sorted(site.folders["iris:left"].subjects.keys() - site.fitted_on)[:2]
    references = [joined(fuser, site, subject, 0) for subject in (own, other)]
    scores = fuser.curves[""].score(fuser.compare(joined(fuser, site, own, 1), references))
    assert scores[0] > 2 > scores[1]
    with pytest.raises(BiomuxError, match="there is no step 'spy'"):
        components().bundle(site.root / "bundle")


def test_the_curve_is_fitted_on_other_people_and_claims_little(site):
    assert len(site.fitted_on) == site.facts["training_subjects"]["iris:left"] == 8
    assert site.facts["calibration_subjects"] == {"iris:left": 4, "palmprint": 5}
    assert site.facts["provisional_curve"] and site.facts["measured_to_score"] < 1


def test_an_interrupted_run_resumes_and_keeps_the_earlier_bundle(site, tmp_path, monkeypatch):
    out = tmp_path / "bundle"
    train_bundle(site.recipe, site.folders, out, seed=1)
    earlier = contents(out)
    assert earlier != contents(site.root / "bundle")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Spy, "interrupt", True)
        train_bundle(site.recipe, site.folders, out)
    assert contents(out) == earlier
    Spy.seen.clear()
    train_bundle(site.recipe, site.folders, out)
    assert Spy.seen == [set()], "only the fusion's step is fitted again"
    assert contents(out) == contents(site.root / "bundle")
    assert not checkpoints_of(out).exists()


def test_a_folder_that_is_no_bundle_is_never_replaced(site, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(BiomuxError, match=r"thesis\.tex"):
        train_bundle(site.recipe, site.folders, tmp_path)
    assert contents(tmp_path) == {"thesis.tex": b"years of work"}


def test_a_first_step_can_take_sound(site, tmp_path):
    from scipy.io import wavfile

    random = np.random.default_rng(0)
    for subject, take in np.ndindex(8, 4):
        (tmp_path / "voices" / str(subject)).mkdir(parents=True, exist_ok=True)
        tone = 9000 * np.sin(np.arange(1600) * (subject + 1) / 4) + random.normal(0, 500, 1600)
        wavfile.write(tmp_path / "voices" / str(subject) / f"{take}.wav", 16000, tone.astype(np.int16))
    (tmp_path / "tones.toml").write_text('traits.voice = ["listen"]\nfusion.steps = ["concatenate"]')
    tools = components(Listen)
    recipe = read_recipe(tools.plugins, str(tmp_path / "tones.toml"))
    facts = train_bundle(recipe, {"voice": read_folder(tmp_path / "voices")}, tmp_path / "out")
    assert facts["calibration_eer"] == 0
    assert tools.bundle(tmp_path / "out").extractors[Slot("voice")].medium is Audio


@pytest.mark.parametrize(
    ("subjects", "takes", "reason", "words"),
    [
        (3, 4, "TOO_FEW_SUBJECTS", "needs 8 subjects of fingerprint"),
        (9, 1, "TOO_FEW_SAMPLES", "two or more captures"),
        (9, 2, "TOO_FEW_SAMPLES", "NO_RIDGES"),
        (0, 0, "NOT_A_FOLDER", "prints is not a folder"),
    ],
)
def test_too_little_data_is_named(site, tmp_path, subjects, takes, reason, words):
    if subjects:
        pictures(tmp_path / "prints", subjects, takes)
    data = [f"--data=fingerprint={tmp_path / 'prints'}", f"--data=palmprint={site.root / 'palms'}"]
    result = CliRunner().invoke(main, ["train", "selzg", *data, f"--out={tmp_path / 'out'}", "--json"])
    error = json.loads(result.stdout)["error"]
    assert (result.exit_code, error["reason"]) == (2, reason) and words in error["message"]
    assert not (tmp_path / "out").exists()


def test_the_data_must_be_the_recipes_traits(site, tmp_path):
    with pytest.raises(BiomuxError, match="lacks iris:left"):
        train_bundle(site.recipe, {"palmprint": site.folders["palmprint"]}, tmp_path / "out")
    with pytest.raises(BiomuxError, match="no use for face"):
        train_bundle(
            site.recipe, site.folders | {"face": replace(site.folders["palmprint"])}, tmp_path / "out"
        )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"rlda"', '"rdla"', "fusion.steps.4: there is no step 'rdla'"),
        ('"rlda"', '"hiking"', "there is no step 'hiking'"),
        ('"rlda"', '{ part = "weigh", optimiser = "rlda" }', "there is no optimiser 'rlda'"),
        ('"rlda"', "{ keep = 3 }", "a part is"),
        ("keep = 50", "kept = 50", "kept: Extra inputs"),
        ("keep = 50", "keep = 0", "keep: Input should be greater than 0"),
        ('"clbp"', '"min-max"', "min-max learns"),
        ("[fusion]", "[fusion", "line 5"),
    ],
)
def test_a_fault_in_a_recipe_is_located(tmp_path, old, new, words):
    (tmp_path / "bad.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(BiomuxError, match=re.escape(words)):
        read_recipe(components(Spy).plugins, str(tmp_path / "bad.toml"))


def test_quick_options_apply_only_to_a_quick_run(site):
    quick = read_recipe(components(Spy).plugins, str(site.root / "mine.toml"), quick=True)
    assert (site.recipe.fusion.steps[2].keep, quick.fusion.steps[2].keep) == (50, 5)


def test_every_recipe_is_listed_and_has_a_page(tmp_path):
    plugins = components().plugins
    listed = json.loads(CliRunner().invoke(main, ["recipes", "--json"]).stdout)["recipes"]
    assert {"selzg", "grff-net"} < {each["name"] for each in listed} == set(recipe_files(plugins))
    assert [each for each in listed if not (ROOT / "docs/recipes" / f"{each['name']}.md").exists()] == []
    (tmp_path / "example.toml").write_text(
        (ROOT / "docs/recipes.md").read_text().split("```")[3][len("toml") :]
    )
    assert list(read_recipe(plugins, str(tmp_path / "example.toml")).traits) == ["iris:left", "iris:right"]


def test_any_damage_to_a_file_is_refused_by_name(site, tmp_path):
    random, tools = np.random.default_rng(0), components(Spy)
    files = {name: data for name, data in contents(site.root / "bundle").items() if name != "card.md"}
    for attempt in range(200):
        copy = shutil.copytree(site.root / "bundle", tmp_path / str(attempt))
        name = str(random.choice(sorted(files)))
        data, at = bytearray(files[name]), int(random.integers(len(files[name])))
        data[at] ^= 0x80
        (copy / name).write_bytes([data, data[:at], random.bytes(at), b""][attempt % 4])
        if attempt % 5 == 0 and name != MANIFEST:
            (copy / name).unlink()
        with pytest.raises(BiomuxError, match=name) as caught:
            tools.bundle(copy)
        assert caught.value.reason == "BUNDLE_DAMAGED"


def resealed(source, copy, change):
    shutil.copytree(source, copy)
    manifest = json.loads((copy / MANIFEST).read_text())
    del manifest["checksum"]
    change(manifest)
    (copy / MANIFEST).write_text(json.dumps(manifest | {"checksum": digest_of(manifest)}))
    return copy


def test_a_wrong_manifest_with_a_right_checksum_never_crashes_the_reader(site, tmp_path):
    random, tools, reasons = np.random.default_rng(0), components(Spy), []

    def spoil(node):
        key = list(node)[random.integers(len(node))] if isinstance(node, dict) else random.integers(len(node))
        if isinstance(node[key], dict | list) and node[key] and random.random() < 0.8:
            spoil(node[key])
        else:
            node[key] = [None, -1, "../elsewhere.npz", [], {}, [[]], 1e300][random.integers(7)]

    for attempt in range(300):
        try:
            tools.bundle(resealed(site.root / "bundle", tmp_path / str(attempt), spoil))
        except BiomuxError as error:
            reasons.append(error.reason)
    assert set(reasons) == {"BUNDLE_DAMAGED"} and len(reasons) > 200


def test_a_pickle_in_a_bundle_is_not_loaded(site, tmp_path):
    np.savez(tmp_path / "pickled.npz", mean=np.array([{}], object))
    name = digest_of((tmp_path / "pickled.npz").read_bytes()) + ".npz"
    copy = resealed(site.root / "bundle", tmp_path / "copy", lambda m: m["fusion"][-1].update(arrays=name))
    (tmp_path / "pickled.npz").rename(copy / name)
    with pytest.raises(BiomuxError, match="allow_pickle=False"):
        components(Spy).bundle(copy)
