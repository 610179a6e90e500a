"""The hooks that a module in the `biomux` entry point group may implement."""

from collections.abc import Iterable
from typing import Any

import pluggy

from biomux.sdk.extractors import Extractor, LivenessCheck
from biomux.sdk.fusers import Fuser
from biomux.sdk.models import ModelSpec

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
