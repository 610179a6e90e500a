"""Builds what the plugins offer, each on first use."""

import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from biomux.engine.plugins.isolation import guarded
from biomux.engine.plugins.registry import Plugins
from biomux.errors import BiomuxError, InvalidRequest, NotConfigured, Unavailable
from biomux.inference.catalogue import Backend, Catalogue
from biomux.sdk import Extractor, FeatureFuser, Fuser, LivenessCheck
from biomux.settings import CORES, Settings

T = TypeVar("T")


class Components:
    """A part that can't be built is tried again at its next use, so a model that arrives late needs no restart."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # Callers bring the parallelism. Libraries' own thread pools would only fight them for the cores.
        cv2.setNumThreads(1)
        self.plugins = Plugins(settings.plugins)
        self.positions = {trait: kind.positions for trait, kind in self.plugins.extractors.items()}
        threadpool_limits(1)
        self.models = Catalogue(self.plugins.models, _backend(settings))
        self._built: dict[object, Any] = {}
        self._bundle_models: dict[Path, set[str]] = {}
        self._lock = threading.RLock()

    def extractor(self, trait: str) -> Extractor[Any]:
        if kind := self.plugins.extractors.get(trait):
            return self._once(kind, trait, lambda: kind(self.models))
        if failure := self.plugins.failures.get(trait):
            raise NotConfigured("PLUGIN_NOT_LOADED", f"The {trait} plugin did not load: {failure}")
        known = ", ".join(sorted(self.plugins.extractors))
        raise InvalidRequest("UNKNOWN_TRAIT", f"There is no trait {trait!r}. This server has: {known}.")

    def liveness_checks(self, trait: str) -> list[LivenessCheck]:
        kinds = [kind for kind in self.plugins.liveness_checks if kind.trait == trait]
        return self._once(("liveness", trait), trait, lambda: [kind(self.models) for kind in kinds])

    def fuser(self, name: str) -> Fuser:
        if name not in self.plugins.fusers:
            known = ", ".join(sorted(self.plugins.fusers)) or "none"
            raise NotConfigured("UNKNOWN_FUSER", f"There is no fuser {name!r}. This server has: {known}.")
        return self.plugins.fusers[name]

    def bundle(self, folder: Path) -> FeatureFuser:
        def open_bundle() -> FeatureFuser:
            specs = list(self.plugins.bundle_models(folder))
            self._bundle_models[folder] = {spec.name for spec in specs}
            for spec in specs:
                self.models.add(spec)
            feature_fuser: FeatureFuser = self.plugins.manager.hook.biomux_open_bundle(
                folder=folder.resolve(), models=self.models, parts=self.plugins.parts()
            )
            return feature_fuser

        return self._once(folder, "bundle", open_bundle)

    def keep_bundles(self, folders: Collection[Path]) -> None:
        """Frees the others' memory."""
        with self._lock:
            for folder in self._bundle_models.keys() - folders:
                self._built.pop(folder, None)
                for name in self._bundle_models.pop(folder).difference(*self._bundle_models.values()):
                    self.models.unload(name)

    def faults(self) -> dict[str, str]:
        """For every trait and every failed plugin: what stops it from serving, or nothing."""
        faults = {name: f"The plugin did not load: {why}" for name, why in self.plugins.failures.items()}
        for trait in self.plugins.extractors:
            try:
                self.extractor(trait)
                self.liveness_checks(trait)
                faults[trait] = ""
            except BiomuxError as error:
                faults[trait] = error.message
        return faults

    def awaited_model(self) -> str:
        """Why a model that Triton has yet to serve can't be used, or nothing. A missing file is not waited for."""
        for trait in self.plugins.extractors if self.settings.triton else ():
            try:
                self.extractor(trait)
                self.liveness_checks(trait)
            except Unavailable as error:
                return error.message
            except BiomuxError:
                continue
        return ""

    def _once(self, key: object, name: str, build: Callable[[], T]) -> T:
        built: T | None = self._built.get(key)
        if built is None:
            with self._lock, guarded(name):
                if (built := self._built.get(key)) is None:
                    built = self._built[key] = build()
        return built


def _backend(settings: Settings) -> Backend:
    # Each is slow to import, and a server needs only one.
    if settings.triton:
        from biomux.inference.triton import Triton

        return Triton(settings.triton, str(settings.triton_ca) if settings.triton_ca else None)
    from biomux.inference.in_process import InProcess

    return InProcess(settings.models_dir, CORES)
