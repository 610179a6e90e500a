"""Makes the windows of one recording into one speaker's reference."""

from typing import Any

from biomux.engine.capture.speakers import MAX_SPEAKERS, amount_heard, merged, speaker_of
from biomux.engine.plugins.pipeline import Pipeline
from biomux.errors import Unusable
from biomux.sdk import Extractor, Template

STRAY_SHARE, STRAY_AMOUNT = 0.05, 0.4
"""Another voice is only left out if it is heard less than this beside the main one, or in all.

A second of speech may be a cough, or the same speaker in another tone.
Two may be the subject, after a recorded greeting.
"""


class Recording:
    """Sorts a file's or a stream's windows by speaker."""

    def __init__(self, pipeline: Pipeline, extractor: Extractor[Any]) -> None:
        self._pipeline = pipeline
        self._extractor = extractor
        self._speakers: list[list[Template]] = []

    def add(self, window: Template) -> None:
        at = speaker_of(self._pipeline, self._extractor, window, self._speakers)
        if at is None:
            self._speakers.append([window])
        else:
            windows = sorted([*self._speakers[at], window], key=lambda template: -template.quality)
            self._speakers[at] = windows[: self._extractor.pool_size]
        self._speakers = sorted(self._speakers, key=amount_heard, reverse=True)[:MAX_SPEAKERS]

    @property
    def main_speaker(self) -> list[Template]:
        return self._speakers[0]

    def templates(self) -> list[Template]:
        """Merged if they can be, since every further template raises the subject's threshold."""
        main, *others = self._speakers
        if others and amount_heard(others[0]) >= max(STRAY_SHARE * amount_heard(main), STRAY_AMOUNT):
            raise Unusable(
                "SEVERAL_SPEAKERS",
                "More than one person is speaking. Record one alone, or choose their channel.",
            )
        return merged(self._extractor, main)
