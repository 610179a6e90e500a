"""`biomux plugins`, `models pull` and `triton export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from biomux.cli.common import FOLDER, Run, command
from biomux.errors import BiomuxError

if TYPE_CHECKING:
    from biomux.sdk import ModelSpec


@command()
def plugins(run: Run) -> None:
    """Lists the installed plugins, and whether each can serve."""
    from biomux.engine.plugins.components import Components

    components = Components(run.settings)
    faults = components.faults()
    found = [
        {"name": name, "source": components.plugins.sources.get(name, ""), "fault": faults.get(name, "")}
        for name in dict.fromkeys([*components.plugins.sources, *faults])
    ]
    run.table(
        {"plugins": found}, [[each["name"], each["source"], each["fault"] or "ready"] for each in found]
    )


@command()
def pull(run: Run) -> None:
    """Downloads the models that the models folder lacks, and checks their digests."""
    from biomux.inference import files

    _for_each_model(run, lambda spec: files.pull(spec, run.settings.models_dir))


@command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--gpu/--cpu", default=True, show_default=True, help="Where Triton runs them.")
@click.option(
    "--instances", type=click.IntRange(1), default=2, show_default=True, help="Copies of each model."
)
@click.option("--bundle", "bundles", type=FOLDER, multiple=True, help="Add a trained bundle's networks.")
def export(run: Run, folder: Path, gpu: bool, instances: int, bundles: tuple[Path, ...]) -> None:
    """Writes a Triton model repository into FOLDER."""
    from biomux.inference.triton_export import export_model

    _for_each_model(
        run,
        lambda spec: export_model(spec, run.settings.models_dir, folder, gpu=gpu, instances=instances),
        bundles,
    )


def _for_each_model(run: Run, action: Callable[["ModelSpec"], Path], bundles: tuple[Path, ...] = ()) -> None:
    """One that fails doesn't stop the others."""
    from biomux.engine.plugins.registry import Plugins

    done, failures = {}, []
    found = Plugins(run.settings.plugins)
    for spec in [*found.models, *(spec for bundle in bundles for spec in found.bundle_models(bundle))]:
        try:
            done[spec.name] = str(action(spec))
        except BiomuxError as failure:
            failures.append(failure)
    if failures:
        raise BiomuxError(
            failures[0].reason, "\n".join([*map(str, failures), f"Done: {', '.join(done) or 'none'}."])
        )
    run.table({"models": done}, list(done.items()))


models = click.Group("models", [pull], help="Manages model files.")
triton = click.Group("triton", [export], help="Prepares a Triton Inference Server.")
