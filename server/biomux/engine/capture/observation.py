"""What the capture stage hands on."""

from collections.abc import Sequence
from dataclasses import dataclass

from biomux.engine.results import CaptureReport
from biomux.sdk import Box, Hint, Slot, Template

NOTHING_SENT = ("NO_CAPTURE", "Nothing was captured.")


@dataclass(frozen=True)
class Observation:
    """One person in one picture or window of audio. It has no template if the extractor refused it."""

    slot: Slot
    report: CaptureReport
    template: Template | None = None
    liveness_odds: float | None = None
    draft: bool = False
    """Of audio that is still growing: the next draft takes this one's place."""
    likeness: Template | None = None
    """Tells people apart in a stream, where `template` can't."""

    @property
    def unjudged(self) -> Hint | None:
        """Why a liveness check could not judge it. Its template then serves only to follow the person."""
        return self.report.hints[0] if self.template and not self.report.usable else None

    @property
    def box(self) -> Box | None:
        return self.report.box


def reports(observations: Sequence[Observation]) -> list[CaptureReport]:
    """Of one capture: one for each face, and one for all the windows of a recording."""
    return [each.report for each in observations if each.box or each is observations[-1]]
