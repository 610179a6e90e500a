"""The hooks that a module in the `biomux` entry point group may implement."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pluggy

from biomux.sdk.extractors import Extractor, LivenessCheck
from biomux.sdk.fusers import FeatureFuser, Fuser
from biomux.sdk.models import Models, ModelSpec
from biomux.sdk.parts import Part, Parts

hookspec = pluggy.HookspecMarker("biomux")
hookimpl = pluggy.HookimplMarker("biomux")


@hookspec
def biomux_extractors() -> Iterable[type[Extractor[Any]]]:
    """The traits that the plugin adds."""
    raise NotImplementedError


@hookspec
def biomux_models() -> Iterable[ModelSpec]:
    """The networks that the plugin asks for by name."""
    raise NotImplementedError


@hookspec
def biomux_liveness_checks() -> Iterable[type[LivenessCheck]]:
    """Checks for this plugin's traits or another's."""
    raise NotImplementedError


@hookspec
def biomux_fusers() -> Iterable[Fuser]:
    """Fusers that a gallery can choose by name."""
    raise NotImplementedError


@hookspec
def biomux_parts() -> Iterable[type[Part]]:
    """Steps, selectors, classifiers and optimisers that any recipe can name."""
    raise NotImplementedError


@hookspec
def biomux_recipes() -> Iterable[Path]:
    """Recipe files that `biomux train` knows by their stems."""
    raise NotImplementedError


@hookspec(firstresult=True)
def biomux_bundle_models(folder: Path) -> Iterable[ModelSpec] | None:
    """A trained bundle's networks, each with an absolute `file` and a name that no other weights have.

    None if the folder is not one of this plugin's bundles.
    """


@hookspec(firstresult=True)
def biomux_open_bundle(folder: Path, models: Models, parts: Parts) -> FeatureFuser | None:
    """The system in a trained bundle. None if the folder is not one of this plugin's bundles."""
