"""The papers' recipes, the parts that they are made of, and the serving of their bundles."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from biomux.sdk import FeatureFuser, Models, ModelSpec, Part, Parts, hookimpl
from biomux.sdk.bundles import MANIFEST, BundleManifest
from biomux_plugins.recipes.serving import open_bundle


@hookimpl
def biomux_parts() -> Iterator[type[Part]]:
    """Every part with a name of its own, in any module under `parts/`."""
    package = import_module(f"{__name__}.parts")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for found in vars(import_module(module.name)).values():
            if isinstance(found, type) and issubclass(found, Part) and "name" in vars(found):
                yield found


@hookimpl
def biomux_recipes() -> list[Path]:
    return list(Path(__file__).parent.glob("*.toml"))


@hookimpl
def biomux_bundle_models(folder: Path) -> list[ModelSpec] | None:
    if not (folder / MANIFEST).is_file():
        return None
    records = BundleManifest.read(folder).records
    return list(dict.fromkeys(spec for record in records for spec in record.specs(folder).values()))


@hookimpl
def biomux_open_bundle(folder: Path, models: Models, parts: Parts) -> FeatureFuser | None:
    return open_bundle(folder, models, parts) if (folder / MANIFEST).is_file() else None
