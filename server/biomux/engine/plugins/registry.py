"""Finds the installed plugins. One that fails is recorded, and the rest go on."""

from collections.abc import Collection
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from biomux.engine.plugins.isolation import guarded
from biomux.errors import NotConfigured
from biomux.sdk import Extractor, Fuser, LivenessCheck, ModelSpec, Part, Parts, hooks

GROUP = "biomux"


class Plugins:
    def __init__(self, allowed: Collection[str] | None = None) -> None:
        self.extractors: dict[str, type[Extractor[Any]]] = {}
        self.liveness_checks: list[type[LivenessCheck]] = []
        self.fusers: dict[str, Fuser] = {}
        self.models: list[ModelSpec] = []
        self.sources: dict[str, str] = {}
        """The distribution of each plugin, loaded or not."""
        self.failures: dict[str, str] = {}
        self.manager = pluggy.PluginManager(GROUP)
        self.manager.add_hookspecs(hooks)
        # Built-in plugins go first, so that a clash of names is the newcomer's failure.
        found = sorted(
            entry_points(group=GROUP), key=lambda e: (not e.module.startswith("biomux_plugins."), e.name)
        )
        if unknown := set(allowed or ()) - {entry.name.lower() for entry in found}:
            raise NotConfigured(
                "PLUGIN_UNKNOWN", f"The plugins setting names {min(unknown)}, which is not installed."
            )
        for entry in found:
            if allowed is None or entry.name.lower() in allowed:
                self.sources[entry.name] = f"{entry.dist.name} {entry.dist.version}" if entry.dist else ""
                try:
                    self.register(entry.load(), entry.name)
                except (Exception, SystemExit) as error:
                    self.failures[entry.name] = f"{type(error).__name__}: {error}"

    def parts(self) -> Parts:
        """Asked for only when a recipe is read, as they are many modules."""
        found: dict[str, type[Part]] = {}
        with guarded("recipes"):
            for part in (part for offered in self.manager.hook.biomux_parts() for part in offered):
                if found.setdefault(part.name, part) is not part:
                    raise NotConfigured("PART_CLASH", f"Two plugins have a part named {part.name!r}.")
        return found

    def bundle_models(self, folder: Path) -> list[ModelSpec]:
        with guarded("bundle"):
            specs = self.manager.hook.biomux_bundle_models(folder=folder.resolve())
        if specs is None:
            raise NotConfigured("NOT_A_BUNDLE", f"{folder} is not a bundle that `biomux train` wrote.")
        return list(specs)

    def register(self, plugin: object, name: str) -> None:
        """Takes all that the plugin offers, or nothing."""
        others = self.manager.get_plugins()
        self.manager.register(plugin, name)

        def offered(hook: str) -> list[Any]:
            return [item for items in self.manager.subset_hook_caller(hook, others)() for item in items]

        try:
            self.manager.check_pending()
            extractors = {extractor.trait: extractor for extractor in offered("biomux_extractors")}
            fusers = {fuser.name: fuser for fuser in offered("biomux_fusers")}
            models, checks = offered("biomux_models"), offered("biomux_liveness_checks")
            taken = {*self.extractors, *self.fusers, *(spec.name for spec in self.models)}
            if clashes := taken & {*extractors, *fusers, *(spec.name for spec in models)}:
                raise ValueError(f"another plugin already has the name {min(clashes)!r}")
        except BaseException:
            self.manager.unregister(plugin)
            raise
        self.extractors |= extractors
        self.fusers |= fusers
        self.models += models
        self.liveness_checks += checks
