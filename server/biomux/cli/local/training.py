"""`biomux train` and `recipes`."""

from inspect import getdoc
from pathlib import Path

import click

from biomux.cli.common import FILE, Run, command
from biomux.cli.local.evaluation import data_options, read_data


@command()
@click.argument("recipe")
@data_options()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The bundle's folder."
)
@click.option("--quick", is_flag=True, help="Few people and few epochs, to try a recipe out.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--landmarks", type=FILE, help="Points on the training pictures, for a part that needs them.")
def train(
    run: Run,
    recipe: str,
    folder: Path | None,
    trait: str | None,
    data: tuple[str, ...],
    dpi: float | None,
    out: Path,
    quick: bool,
    seed: int,
    landmarks: Path | None,
) -> None:
    """Fits RECIPE, a name or a TOML file, and writes a bundle. Run it again to resume."""
    from biomux.engine.plugins.registry import Plugins
    from biomux.training.bundling import train_bundle
    from biomux.training.recipe_files import read_recipe

    chosen = read_recipe(Plugins(run.settings.plugins), recipe, quick=quick)
    folders = {":".join(filter(None, slot)): found for slot, found in read_data(folder, trait, data).items()}
    facts = {"bundle": str(out)} | train_bundle(
        chosen, folders, out, seed=seed, quick=quick, dpi=dpi, landmarks=landmarks
    )
    run.table(facts, [(name.replace("_", " "), _plain(value)) for name, value in facts.items()])


@command()
@click.argument("name", required=False)
@click.option("--parts", is_flag=True, help="List the parts that a recipe can name, with their options.")
def recipes(run: Run, name: str | None, parts: bool) -> None:
    """Lists the recipes, or prints recipe NAME for you to copy and change."""
    from biomux.engine.plugins.registry import Plugins
    from biomux.training.recipe_files import read_recipe, recipe_file, recipe_files

    plugins = Plugins(run.settings.plugins)
    if name:
        run.say(read_recipe(plugins, name).written(), recipe_file(plugins, name).read_text().rstrip())
    elif parts:
        listed = [
            {
                "name": part.name,
                "kind": part.kind,
                "options": list(part.model_fields),
                "summary": (getdoc(part) or "").partition("\n")[0],
            }
            for part in sorted(plugins.parts().values(), key=lambda part: (part.kind, part.name))
        ]
        run.table({"parts": listed}, [list(map(_plain, part.values())) for part in listed])
    else:
        found = [read_recipe(plugins, known) for known in recipe_files(plugins)]
        listed = [{"name": each.name, "traits": list(each.traits), "summary": each.summary} for each in found]
        run.table({"recipes": listed}, [list(map(_plain, recipe.values())) for recipe in listed])


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {count}" for name, count in value.items()) or "none"
    return ", ".join(value) if isinstance(value, list) else str(value)
