"""From folders of captures to a bundle."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from biomux.errors import InvalidRequest
from biomux.evidence.rates import equal_error_rate
from biomux.sdk.bundles import CARD, FILE_NAME, MANIFEST, BundleManifest
from biomux.sdk.recipes import Recipe
from biomux.training.calibration import curve_of, kept_back_trials
from biomux.training.card import card
from biomux.training.fitting import fit_recipe
from biomux.training.people import Folders, are_named_alike, divided, thinned
from biomux.training.step_runner import StepRunner


def checkpoints_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.checkpoints")


def train_bundle(
    recipe: Recipe,
    folders: Folders,
    out: Path,
    *,
    seed: int = 0,
    quick: bool = False,
    dpi: float | None = None,
    landmarks: Path | None = None,
) -> dict[str, Any]:
    """Returns the facts on the card. A bundle that is at `out` stays until the new one is whole."""
    out = out.resolve()
    _check_data(recipe, folders)
    _check_place(out)
    folders = {name: thinned(folders[name]) if quick else folders[name] for name in recipe.traits}
    fitting, kept_back = divided(folders, seed)
    runner = StepRunner(checkpoints_of(out), dpi=dpi, landmarks=landmarks)
    fitted = fit_recipe(recipe, fitting, runner, seed)
    trials = kept_back_trials(fitted, kept_back, seed)
    manifest = BundleManifest(
        recipe=recipe.written(),
        traits=fitted.traits,
        fusion=fitted.fusion,
        curve=curve_of(recipe.name, trials),
    )
    facts = {
        "recipe": recipe.name,
        "seed": seed,
        "quick": quick,
        "virtual_people": not are_named_alike([folder.subjects for folder in folders.values()]),
        "training_subjects": {name: len(folder.subjects) for name, folder in fitting.items()},
        "calibration_subjects": {name: len(folder.subjects) for name, folder in kept_back.items()},
        "unusable": dict(runner.refusals),
        "calibration_eer": round(equal_error_rate(trials.genuine, trials.impostor), 4)
        if len(trials.genuine)
        else None,
        "measured_to_score": manifest.curve.measured_to,
        "provisional_curve": manifest.curve.provisional,
    }
    with tempfile.TemporaryDirectory(dir=runner.folder) as staging:
        fresh = Path(staging, "fresh")
        fresh.mkdir()
        for name in {name for record in manifest.records for name in record.files}:
            shutil.copyfile(runner.folder / name, fresh / name)
        manifest.write(fresh)
        (fresh / CARD).write_text(card(fitted, facts))
        _check_place(out)
        if out.exists():
            out.rename(Path(staging, "earlier"))
        fresh.rename(out)
    shutil.rmtree(runner.folder)
    return facts


def _check_data(recipe: Recipe, folders: Folders) -> None:
    if odd := sorted(recipe.traits.keys() - folders.keys()) or sorted(folders.keys() - recipe.traits.keys()):
        wanted = " ".join(f"--data {name}=FOLDER" for name in recipe.traits)
        fault = "has no use for" if odd[0] in folders else "lacks"
        raise InvalidRequest("WRONG_TRAITS", f"{recipe.name} {fault} {', '.join(odd)}. It takes {wanted}.")


def _check_place(out: Path) -> None:
    """Only an empty folder or a bundle is ever replaced."""
    if not out.exists():
        return
    names = {path.name for path in out.iterdir()}
    foreign = [name for name in names - {MANIFEST, CARD} if not re.fullmatch(FILE_NAME, name)]
    if foreign:
        raise InvalidRequest(
            "FOLDER_IN_USE",
            f"{out} holds {min(foreign)}, which is no part of a bundle. Choose another --out.",
        )
