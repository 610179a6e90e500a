"""A 4 s clip against sherpa-onnx on the same network, and the cost of each minute of a long stream."""

import tempfile
import time
from importlib import import_module
from statistics import median
from typing import Any

import numpy as np

from benchmarks import samples
from benchmarks.embedded import embedded_in
from benchmarks.speed import large_galleries
from benchmarks.speed.meters import cpu_ms
from biomux.engine.requests import Capture, Query, Streaming
from biomux.evidence.thresholds import FALSE_POSITIVE_RATE
from biomux.inference.files import find_file
from biomux.media.audio import decode_audio
from biomux.sdk import Audio
from biomux_client.sources import CHUNK_SECONDS
from biomux_plugins.voice.network import EMBEDDER

CLIPS = 60
STREAM_MINUTES = 10


def run() -> dict[str, Any]:
    items = samples.items("voice", "librispeech")[:CLIPS]
    clips = [decode_audio(path.read_bytes()) for item in items for path in item.files.values()]
    return _against_sherpa(clips) | _long_stream(large_galleries.extracted(items), clips)


def _against_sherpa(clips: list[Audio]) -> dict[str, Any]:
    """From samples to the embedding, in turns. Biomux also finds the speech and rates it."""
    sherpa, extractor = import_module("sherpa_onnx"), samples.components().extractor("voice")
    config = sherpa.SpeakerEmbeddingExtractorConfig(str(find_file(EMBEDDER, samples.MODELS)), num_threads=1)
    peer = sherpa.SpeakerEmbeddingExtractor(config)

    def embed(clip: Audio) -> object:
        stream = peer.create_stream()
        stream.accept_waveform(clip.rate, clip.samples)
        stream.input_finished()
        return peer.compute(stream)

    turns = [(cpu_ms(extractor.extract, clip), cpu_ms(embed, clip)) for clip in clips]
    ours, theirs = map(median, zip(*turns, strict=True))
    return {"clip_ms": ours, "sherpa_onnx_ms": theirs, "voice_ratio": theirs / ours}


def _long_stream(found: large_galleries.Labelled, clips: list[Audio]) -> dict[str, Any]:
    """A continuous search that hears the same minute of several speakers again and again."""
    rate, costs, decisions = clips[0].rate, [], 0
    chunks = np.concatenate([clip.samples for clip in clips])[: 60 * rate].reshape(
        -1, round(CHUNK_SECONDS * rate)
    )
    references = large_galleries.references_and_probes(found)[0]
    with tempfile.TemporaryDirectory() as folder, embedded_in(folder) as embedded:
        large_galleries.fill(
            embedded.store, [(name, sample.entries()[0]) for name, sample in references.items()]
        )
        stream = embedded.engine.recognition(
            Query(FALSE_POSITIVE_RATE, large_galleries.GALLERY), Streaming(continuous=True)
        )
        for minute in range(STREAM_MINUTES):
            start = time.process_time()
            for number, chunk in enumerate(chunks):
                stream.feed(
                    Capture("voice", Audio(chunk, rate), offset_seconds=60 * minute + number * CHUNK_SECONDS)
                )
                decisions += sum(hasattr(event, "outcome") for event in stream.look())
            costs.append(1000 * (time.process_time() - start) / len(chunks))
    return {
        "chunk_ms_by_minute": [round(cost, 2) for cost in costs],
        "chunk_growth": median(costs[-3:]) / median(costs[:3]),
        "stream_decisions": decisions,
    }
