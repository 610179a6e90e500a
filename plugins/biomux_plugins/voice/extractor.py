"""From audio to a speaker embedding."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from biomux.sdk import (
    NO_POSITIONS,
    Array,
    Audio,
    Extractor,
    Hint,
    Models,
    Template,
    Unusable,
    curves_from_json,
    show,
)
from biomux_plugins.voice.cohort import VoiceCohort
from biomux_plugins.voice.filterbanks import FRAMES_A_SECOND, filterbanks
from biomux_plugins.voice.network import CALIBRATED_EXPORTS, EMBEDDER, embedding
from biomux_plugins.voice.pooling import pooled
from biomux_plugins.voice.speech import MARGIN_FRAMES, NO_SPEECH, Speech, find_speech
from biomux_plugins.voice.turns import likeliest_turn

MIN_SECONDS, SHORT_SECONDS, FULL_SECONDS = 0.6, 1.8, 3.2
NOISY_DB, CLEAR_DB = 15.0, 30.0
NARROWBAND_DB, WIDEBAND_DB = -36.0, -27.0
"""One microphone's speakers seldom lie on both sides of the gap, where they would pass for two channels'."""
CLIPPED_SHARE, MAX_CLIPPED_SHARE = 0.02, 0.25
MIN_SPEECH_ODDS = 0.5
"""Log odds. Clean and telephone speech is above 2, and nearly all other sound below -1."""
CHANGED_ODDS = 3.0
"""Log odds. Clean and telephone speech seldom reaches 2."""
MIN_TURN_CONTRAST = 1.9
"""Nine changes of speaker in ten reach it. It spares most single speakers two more runs of the network."""
SAME_SPEAKER_COSINE = 0.27
FADE_SECONDS = 0.01
SPEAK_MORE = Hint("TOO_SHORT", "Keep speaking.")
NOISY = Hint("NOISY", "Speak closer to the microphone, or somewhere quieter.")
CLIPPED = Hint("CLIPPED", "The sound is clipping. Lower the microphone's gain, or speak from farther away.")

CHANGED = Hint(
    "CHANGED_VOICE", "The voice sounds changed. Check the sample rate, and turn off voice effects."
)


class VoiceExtractor(Extractor[Audio]):
    trait = "voice"
    positions = NO_POSITIONS
    medium = Audio
    replayable = True
    pool_size = 256

    def __init__(self, models: Models) -> None:
        self._embedder = models.get(EMBEDDER.name)
        self.space = f"voice/kaldi-fbank/1/{self._embedder.digest[:12]}"
        self._measured = self._embedder.digest in CALIBRATED_EXPORTS
        """Nothing that was fitted holds for another network."""
        folder = files(__package__)
        self.curves = curves_from_json((folder / "curves.json").read_text()) if self._measured else {}
        with (folder / "fitted.npz").open("rb") as file, np.load(file) as fitted:
            self.cohort = VoiceCohort(fitted["centres"], fitted["change_check"])
            self._speech_check = fitted["speech_check"]

    def split(self, capture: Audio) -> Sequence[Audio]:
        if not self._measured:
            return [capture]
        try:
            energies = filterbanks(capture)
            turn = likeliest_turn(energies, find_speech(energies).spoken)
            if not turn or turn.contrast < MIN_TURN_CONTRAST:
                return [capture]
            start, stop = (frame * capture.rate // FRAMES_A_SECOND for frame in (turn.start, turn.stop))
            before, during, after = (
                _faded(p, capture.rate) for p in np.split(capture.samples, [start, stop])
            )
            parts = [Audio(during, capture.rate), Audio(np.append(before, after), capture.rate)]
            keys = [embedding(self._embedder, find_speech(filterbanks(part)).frames) for part in parts]
        except Unusable:
            return [capture]
        # Not the similarity: its caution about a distorted voice is no sign of a second one.
        if self.cohort.cosines(np.array(keys))[0] >= SAME_SPEAKER_COSINE:
            return [capture]
        return parts[::-1] if len(before) > len(after) else parts

    def extract(self, capture: Audio) -> Template:
        energies = filterbanks(capture)
        show("filterbanks", energies.T[::-1])
        speech = find_speech(energies)
        show("speech", speech.frames.T[::-1])
        if len(speech.frames) < MARGIN_FRAMES:  # too few for the network
            raise Unusable(*SPEAK_MORE)
        key = embedding(self._embedder, speech.frames)
        if self._measured and np.append(key, 1) @ self._speech_check < MIN_SPEECH_ODDS:
            raise Unusable(*NO_SPEECH)
        if speech.seconds < MIN_SECONDS:
            raise Unusable(*SPEAK_MORE)
        if (clipped := _clipped_share(capture.samples)) > MAX_CLIPPED_SHARE:
            raise Unusable(*CLIPPED)
        hints = {
            SPEAK_MORE: speech.seconds < SHORT_SECONDS,
            NOISY: speech.above_noise_db < NOISY_DB,
            CLIPPED: clipped > CLIPPED_SHARE,
            CHANGED: self._measured and self.cohort.change_odds(key) > CHANGED_ODDS,
        }
        marks = [
            speech.seconds / FULL_SECONDS,
            speech.above_noise_db / CLEAR_DB,
            0.7 if speech.treble_db < NARROWBAND_DB else 1,
            1 - clipped,
        ]
        return Template(
            key,
            float(np.minimum(marks, 1).prod()),
            condition=_condition(speech),
            hints=tuple(hint for hint, due in hints.items() if due),
            measures={"speech_seconds": speech.seconds, "above_noise_db": speech.above_noise_db},
        )

    def compare(self, probe: Template, references: Sequence[Template]) -> Array:
        if not self._measured:
            return super().compare(probe, references)
        return self.cohort.similarities(probe, references)

    def merge(self, templates: Sequence[Template], weights: Array) -> Template | None:
        return pooled(templates, weights) if self._measured else None


def _faded(samples: Array, rate: int) -> Array:
    """A bare cut clicks, and the click's treble makes a telephone pass for wideband."""
    places = np.arange(len(samples), dtype=np.float32)
    faded: Array = samples * np.minimum(np.minimum(places, places[::-1]) / (FADE_SECONDS * rate), 1)
    return faded


def _condition(speech: Speech) -> str:
    if speech.treble_db < WIDEBAND_DB:
        return "narrowband" if speech.treble_db < NARROWBAND_DB else "muffled"
    return "noisy" if speech.above_noise_db < NOISY_DB else "short" if speech.seconds < SHORT_SECONDS else ""


def _clipped_share(samples: Array) -> float:
    lowest, highest = samples.min(), samples.max()
    return float(np.mean(np.abs(2 * samples - lowest - highest) > 0.95 * (highest - lowest)))
