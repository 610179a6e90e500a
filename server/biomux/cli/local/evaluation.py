"""`biomux eval`, `calibrate` and `inspect`. They run the engine here, with no server."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from biomux.cli.common import (
    FILE,
    FOLDER,
    OUTPUT,
    F,
    Run,
    command,
    dpi_option,
    gallery_option,
    options,
    trait_name,
    trait_option,
)
from biomux.cli.local.group_file import read_groups
from biomux.errors import InvalidRequest
from biomux.media.folders import Folder, read_folder


def data_options() -> Callable[[F], F]:
    return options(
        click.argument("folder", type=FOLDER, required=False),
        trait_option(),
        click.option(
            "--data",
            multiple=True,
            metavar="TRAIT[:POSITION]=FOLDER",
            help="Instead of FOLDER, once for each trait.",
        ),
        dpi_option,
    )


def read_data(folder: Path | None, trait: str | None, data: tuple[str, ...]) -> dict[tuple[str, str], Folder]:
    """By trait and position."""
    if bool(folder) != bool(trait) or bool(folder) == bool(data) or not all("=" in text for text in data):
        raise click.UsageError("Give FOLDER with --trait, or --data TRAIT=FOLDER.")
    named = [text.split("=", 1) for text in data] or [[trait or "", str(folder)]]
    slots = [(trait_name(slot.partition(":")[0]), slot.partition(":")[2]) for slot, _ in named]
    if len(set(slots)) < len(slots):
        raise click.UsageError(
            "Two folders of one trait each need a position, such as --data iris:left=FOLDER."
        )
    return {slot: read_folder(Path(path).expanduser()) for slot, (_, path) in zip(slots, named, strict=True)}


@command("eval")
@data_options()
@click.option("--bundle", type=FOLDER, help="Score a trained bundle instead of the default pipeline.")
@click.option("--gallery", help="Use this gallery's calibration instead of the shipped one.")
@click.option("--groups", type=FILE, help="Also measure each group in this CSV file (subject, group).")
@click.option("--scores", type=OUTPUT, help="Write every pair's score to this CSV file.")
@click.option("--report", type=OUTPUT, help="Write charts and the worst pairs to this HTML file.")
def evaluate(
    run: Run,
    folder: Path | None,
    trait: str | None,
    data: tuple[str, ...],
    dpi: float | None,
    bundle: Path | None,
    gallery: str | None,
    groups: Path | None,
    scores: Path | None,
    report: Path | None,
) -> None:
    """Measures error rates on FOLDER, which has one folder a subject."""
    from biomux.engine.plugins.components import Components
    from biomux.engine.plugins.pipeline import plain_pipeline
    from biomux.evaluation import datasets, scoring
    from biomux.evaluation.figures import figures, group_figures
    from biomux.evaluation.score_file import write_scores
    from biomux.evaluation.wording import GROUP_NOTE, group_rows, summary_rows
    from biomux.sdk import Slot

    folders = {Slot(*slot): found for slot, found in read_data(folder, trait, data).items()}
    for output in filter(None, (scores, report)):
        if not output.parent.is_dir():
            raise InvalidRequest("NOT_A_FOLDER", f"There is no folder {output.parent} for {output.name}.")
    if groups and datasets.are_virtual(folders):
        raise InvalidRequest("BAD_GROUPS", "--groups needs the same subjects in every folder.")
    components, items = Components(run.settings), datasets.items_of(folders)
    group_of = read_groups(groups, dict.fromkeys(item.subject for item in items)) if groups else {}
    pipeline = plain_pipeline(components, components.bundle(bundle) if bundle else None)
    if gallery:
        from biomux.storage.sql.galleries import Galleries

        with run.database() as database:
            pipeline = pipeline.for_gallery(Galleries(database).get(gallery))
    scored = scoring.score(pipeline, items, scoring.acquire_all(pipeline, items, dpi))
    measured: dict[str, Any] = figures(scored) | {"virtual_people": datasets.are_virtual(folders)}
    if groups:
        measured["groups"] = group_figures(scored, group_of)
        measured["subjects_without_group"] = measured["subjects"] - len(group_of)
    if scores:
        write_scores(scores, scored)
    if report:
        from biomux.evaluation.report import write_report

        write_report(
            report,
            ", ".join(f"{slot.trait} in {found.root.resolve().name}" for slot, found in folders.items()),
            scored,
            measured,
        )
    run.table(measured, summary_rows(measured))
    if groups and not run.as_json:
        click.echo()
        run.table(None, group_rows(measured["groups"]))
        click.echo(GROUP_NOTE)


@command()
@data_options()
@click.option("--reset", is_flag=True, help="With --trait alone: go back to the shipped curves.")
@gallery_option
def calibrate(
    run: Run,
    folder: Path | None,
    trait: str | None,
    data: tuple[str, ...],
    dpi: float | None,
    reset: bool,
    gallery: str,
) -> None:
    """Fits a gallery's curves and fusion weights to FOLDER.

    It has one folder per subject, or is a plain folder with one capture each of different people.
    """
    from biomux.engine.plugins.components import Components
    from biomux.engine.plugins.pipeline import Pipeline
    from biomux.evaluation.calibrating import calibrated_curves
    from biomux.sdk import Slot
    from biomux.storage.sql.galleries import Galleries

    if reset and (not trait or folder or data):
        raise click.UsageError("--reset takes --trait and no folder.")
    with run.database() as database:
        galleries = Galleries(database)
        pipeline = Pipeline(Components(run.settings), galleries.get(gallery))
        if reset and trait:
            space = pipeline.matcher(trait).space
            galleries.update(
                gallery, lambda old: replace(old, curves={s: c for s, c in old.curves.items() if s != space})
            )
            run.say({"reset": trait}, f"Gallery {gallery} uses the shipped {trait} curves.")
            return
        fitted = calibrated_curves(
            pipeline, {Slot(*slot): found for slot, found in read_data(folder, trait, data).items()}, dpi
        )
        galleries.update(gallery, lambda old: replace(old, curves={**old.curves, **fitted}))
    curves = [curve for by_condition in fitted.values() for curve in by_condition.values()]
    rows = [[curve.name, f"measured to score {curve.measured_to:.1f}"] for curve in curves]
    run.table({"gallery": gallery, "curves": [asdict(curve) for curve in curves]}, rows)


@command()
@click.argument("file", type=FILE)
@trait_option(required=True)
@dpi_option
@click.option("--out", type=OUTPUT, help="Default: FILE's name with -stages.png, in this folder.")
def inspect(run: Run, file: Path, trait: str, dpi: float | None, out: Path | None) -> bool:
    """Draws the stages of FILE's extraction into one picture."""
    from biomux.engine.capture.detection import Detector
    from biomux.engine.capture.extraction import observe
    from biomux.engine.plugins.components import Components
    from biomux.engine.plugins.pipeline import plain_pipeline
    from biomux.engine.requests import Capture
    from biomux.evaluation.stage_sheet import stage_sheet
    from biomux.sdk.stages import watching_stages

    pipeline = plain_pipeline(Components(run.settings))
    with watching_stages() as stages:
        detections = next(Detector(pipeline).detect(Capture(trait, file.read_bytes(), dpi=dpi)))
        report = observe(pipeline, detections.most_prominent())[-1].report
    rows = [("quality", f"{report.quality:.2f}") if report.usable else ("outcome", "UNUSABLE")]
    rows += report.hints
    rows += [(name, f"{value:.3g}") for name, value in report.measures.items()]
    picture = str(out or f"{file.stem}-stages.png") if stages else None
    if picture:
        stage_sheet(stages).save(picture, "PNG")
        rows.append(("picture", picture))
    measures = {name: float(value) for name, value in report.measures.items()}
    run.table(
        asdict(report)
        | {
            "quality": float(report.quality),
            "hints": [{"reason_code": code, "reason": advice} for code, advice in report.hints],
            "measures": measures,
            "stages": list(stages),
            "picture": picture,
        },
        rows,
    )
    return report.usable
