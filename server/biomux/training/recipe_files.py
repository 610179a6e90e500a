"""Finds and reads recipe files."""

import tomllib
from pathlib import Path

from biomux.engine.plugins.registry import Plugins
from biomux.errors import InvalidRequest
from biomux.sdk.recipes import Recipe


def recipe_files(plugins: Plugins) -> dict[str, Path]:
    offered = (path for paths in plugins.manager.hook.biomux_recipes() for path in paths)
    return dict(sorted((path.stem, path) for path in offered))


def recipe_file(plugins: Plugins, name: str) -> Path:
    """A plugin's recipe by its name, or any by its path."""
    known = recipe_files(plugins)
    path = known.get(name, Path(name))
    if not path.is_file():
        raise InvalidRequest(
            "UNKNOWN_RECIPE", f"There is no recipe or file {name!r}. The recipes are: {', '.join(known)}."
        )
    return path


def read_recipe(plugins: Plugins, name: str, *, quick: bool = False) -> Recipe:
    path = recipe_file(plugins, name)
    try:
        document = {"name": path.stem} | tomllib.loads(path.read_text())
        return Recipe.read(document, plugins.parts(), quick=quick)
    except ValueError as error:
        raise InvalidRequest("BAD_RECIPE", f"The recipe {path} is at fault: {error}.") from error
