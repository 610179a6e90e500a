"""What strangers' recordings may share besides a voice."""

from itertools import combinations

import numpy as np
import onnx
import pytest

from benchmarks import samples
from benchmarks.conditions import voice_changers as changers
from benchmarks.conditions import voice_channels as channels
from benchmarks.conditions import voice_sounds
from benchmarks.conditions.condition import Condition, half
from benchmarks.conditions.pairs import measure_pairs
from benchmarks.conditions.voice import shared as shared_channel
from biomux.inference.graphs import load_graph
from biomux.media.audio import decode_audio
from biomux.sdk import Audio
from biomux_client import captures
from biomux_plugins.voice.extractor import VoiceExtractor
from biomux_plugins.voice.network import EMBEDDER
from tests import shared
from tests.harness import outcome, voice
from tests.plugins.voice.sounds import said, wav

pytestmark = pytest.mark.usefixtures("models")


def through(kind, strength, samples):
    channel = kind(np.random.default_rng(99), strength)
    return wav(channels.through(channel, Audio(samples, 16000)).samples)


@pytest.mark.parametrize(
    "kind", [channels.filtered_clipping, channels.noise_suppression, channels.opus, channels.aac]
)
def test_one_bad_channel_does_not_make_strangers_match(client, gallery, kind):
    shared.captures("voice/speechocean")
    files = {item.subject: path for item in half("voice", "speechocean") for path in item.files.values()}
    speakers = [
        through(kind, 0.8, decode_audio(path.read_bytes()).samples) for path in [*files.values()][:12]
    ]
    for number, capture in enumerate(speakers):
        client.enroll(str(number), capture, gallery=gallery)
    found = [client.identify(capture, gallery=gallery, max_candidates=12) for capture in speakers]
    strangers = [each.score for decision in found for each in decision.candidates[1:]]
    assert len(strangers) > 80 and max(strangers) < 3


@pytest.mark.parametrize(
    "kind", [changers.too_slow, changers.raised_pitch, changers.child, changers.repeated_samples]
)
def test_one_change_of_voice_does_not_make_strangers_match_without_a_gallery(kind):
    shared.captures("voice/librispeech")
    speakers = [*{item.subject: item for item in half("voice", "librispeech")}.values()][:14]
    condition = Condition("changed", speakers, shared_channel(kind, 0.75))
    figures = measure_pairs(condition, condition.acquired())
    assert figures["impostor_pairs"] > 60 and figures["verify"]["score_3"]["observed"] == 0


def test_the_harshest_noise_suppression_does_not_make_strangers_match_without_a_gallery():
    shared.captures("voice/librispeech")
    speakers = [*{item.subject: item for item in half("voice", "librispeech")}.values()]
    condition = Condition("suppressed", speakers, shared_channel(channels.noise_suppression, 1))
    figures = measure_pairs(condition, condition.acquired())
    assert figures["impostor_pairs"] > 2000 and figures["verify"]["score_3"]["observed"] <= 4


def test_a_wrong_sample_rate_is_named(client):
    decision = client.compare([voice(0)], [wav(said(0, 1), 11025)])
    assert [[hint.reason_code for hint in each.hints] for each in decision.captures] == [
        [],
        ["CHANGED_VOICE"],
    ]


def test_clipping_is_named(client):
    mild, severe = (client.compare([voice(0)], [through(channels.clipping, s, said(0, 1))]) for s in (0.3, 1))
    assert outcome(mild) == "MATCH" and "CLIPPED" in [hint.reason_code for hint in mild.captures[1].hints]
    assert outcome(severe) == "UNUSABLE CLIPPED"


def test_tunes_weather_engines_and_animals_are_not_speech(client, gallery):
    real = [captures.file("voice", path) for path in shared.captures("noise/esc10").glob("*/*")]
    made = [
        wav(channels.recorded(make(np.random.default_rng(seed))).samples)
        for make in (voice_sounds.tune, voice_sounds.cries)
        for seed in range(100, 106)
    ]
    assert {outcome(client.identify(each, gallery=gallery)) for each in real + made} == {"UNUSABLE NO_SPEECH"}


@pytest.mark.parametrize("kind", [channels.music, channels.surroundings, channels.hum, channels.hiss])
def test_speech_over_a_loud_background_still_matches(client, kind):
    assert outcome(client.compare([voice(0)], [through(kind, 0.6, said(0, 1))])) == "MATCH"


def test_no_similarity_is_above_the_cosine_that_a_gallery_may_be_calibrated_on():
    extractor = samples.components().extractor("voice")
    templates = [extractor.extract(Audio(said(person, 0), 16000)) for person in range(10)]
    for one, other in combinations(templates, 2):
        assert extractor.compare(one, [other])[0] <= one.key @ other.key + 1e-6


def test_another_network_has_no_curves():
    class Another:
        digest = "0" * 64

        def get(self, name):
            return self

    assert VoiceExtractor(Another()).curves == {}


def test_no_runtime_may_count_padding_in_an_average(models):
    def counts(model):
        return {
            each.i for node in model.graph.node for each in node.attribute if each.name == "count_include_pad"
        }

    path = models / "campplus.onnx"
    assert (counts(onnx.load(path)), counts(load_graph(EMBEDDER, path))) == ({1}, {0})
