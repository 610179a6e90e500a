"""From audio to a speaker embedding."""

from dataclasses import replace
from importlib.resources import files

import numpy as np

from biomux.sdk import (
    Audio,
    Extractor,
    Hint,
    Models,
    ModelSpec,
    Template,
    Unusable,
    curves_from_json,
    show,
    unit,
)
from biomux_plugins.voice.filterbanks import filterbanks
from biomux_plugins.voice.speech import find_speech

EMBEDDER = ModelSpec(
    "voice_embedder",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "csukuangfj/speaker-embedding-models",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    alternatives=("campplus.onnx",),
)
CALIBRATED_EXPORTS = (EMBEDDER.sha256, "b17004c51d1a87b17d08b1b4fe8027ff6827842b6e894925b96cdcb0d5b7ddc7")
"""Two exports of the checkpoint that the curves were fitted on."""

MIN_SECONDS, SHORT_SECONDS, FULL_SECONDS = 0.6, 1.8, 3.2
NOISY_DB, CLEAR_DB = 15.0, 30.0
SPEAK_MORE = Hint("TOO_SHORT", "Keep speaking.")
NOISY = Hint("NOISY", "Speak closer to the microphone, or somewhere quieter.")


class VoiceExtractor(Extractor[Audio]):
    trait = "voice"
    medium = Audio
    replayable = True

    def __init__(self, models: Models) -> None:
        self._embedder = models.get(EMBEDDER.name)
        self.space = f"voice/kaldi-fbank/1/{self._embedder.digest[:12]}"
        provisional = self._embedder.digest not in CALIBRATED_EXPORTS
        fitted = curves_from_json(files(__package__).joinpath("curves.json").read_text())
        self.curves = {name: replace(curve, provisional=provisional) for name, curve in fitted.items()}

    def extract(self, capture: Audio) -> Template:
        energies = filterbanks(capture)
        show("filterbanks", energies.T[::-1])
        speech = find_speech(energies)
        show("speech", speech.frames.T[::-1])
        if speech.seconds < MIN_SECONDS:
            raise Unusable(*SPEAK_MORE)
        short, noisy = speech.seconds < SHORT_SECONDS, speech.above_noise_db < NOISY_DB
        marks = [
            speech.seconds / FULL_SECONDS,
            speech.above_noise_db / CLEAR_DB,
            0.7 if speech.narrowband else 1,
        ]
        # Strangers sound more alike over the same poor channel, and less alike the less they say.
        channel = "narrowband" if speech.narrowband else "noisy" if noisy else ""
        return Template(
            unit(self._embedder((speech.frames - speech.frames.mean(axis=0))[None])[0]),
            float(np.minimum(marks, 1).prod()),
            condition=channel or ("short" if short else ""),
            hints=(SPEAK_MORE,) * short + (NOISY,) * noisy,
            measures={"speech_seconds": speech.seconds, "above_noise_db": speech.above_noise_db},
        )
