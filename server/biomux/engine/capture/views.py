"""Takes a standard record apart into captures of one trait and position each."""

from dataclasses import replace

from biomux.engine.plugins.pipeline import Pipeline
from biomux.engine.requests import DPI_RANGE, RECORD, Capture
from biomux.engine.results import CaptureReport
from biomux.errors import InvalidRequest, Unusable
from biomux.media.records import View, is_record, read_record
from biomux.sdk import Hint
from biomux.telemetry.stages import timed

_TRAITS_IN_RECORDS = (RECORD, "fingerprint", "face", "iris", "palmprint")


def views_of(pipeline: Pipeline, capture: Capture) -> tuple[list[Capture], list[CaptureReport]]:
    """The captures, and a report on each part that is left out. Any other capture is its own only view."""
    if capture.trait == RECORD and (capture.position or not isinstance(capture.content, bytes)):
        raise InvalidRequest("BAD_CAPTURE", "A record is sent as a file, and names its own positions.")
    if not (
        capture.trait in _TRAITS_IN_RECORDS
        and isinstance(capture.content, bytes)
        and is_record(capture.content)
    ):
        if capture.trait == RECORD:
            raise Unusable("BAD_RECORD", "The file is not an ANSI/NIST-ITL or ISO/IEC 19794 record.")
        return [capture], []
    wanted = capture.position and pipeline.slot(capture.trait, capture.position).position
    with timed("decode"):
        contents = read_record(capture.content)
    views, left_out = [], [_report(RECORD, "", why) for why in contents.skipped]
    for view in contents.views:
        if len(contents.views) == 1 and wanted:  # many writers fill in a position that means nothing
            view = replace(view, position=wanted)
        if why := _objection(pipeline, capture.trait, wanted, view):
            left_out.append(_report(view.trait, view.position, why))
            continue
        dpi = view.dpi if view.dpi and DPI_RANGE[0] <= view.dpi <= DPI_RANGE[1] else None
        views.append(
            replace(
                capture,
                trait=view.trait,
                content=view.content,
                position=view.position or wanted,
                dpi=capture.dpi or dpi,
                missing=view.missing,
            )
        )
    if not views:
        causes = " ".join(dict.fromkeys(report.hints[0].message for report in left_out[:3]))
        raise Unusable("NOTHING_IN_RECORD", f"The record holds nothing that can be used. {causes}")
    return views, left_out


def _objection(pipeline: Pipeline, trait: str, position: str, view: View) -> str:
    if trait not in (RECORD, view.trait):
        return f"A {view.trait} was left out, as the file was sent as a {trait}."
    if position and view.position not in ("", position):
        return f"The {view.position} was left out, as the file was sent as the {position}."
    return (
        ""
        if pipeline.takes(view.trait, view.position)
        else f"This gallery takes no {view.position} {view.trait}."
    )


def _report(trait: str, position: str, why: str) -> CaptureReport:
    return CaptureReport(trait, position, False, hints=[Hint("SKIPPED", " ".join(why.split()))])
