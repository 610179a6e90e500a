"""Speaker recognition through the client."""

import itertools

import numpy as np
import pytest
import soxr

from benchmarks.degrading import mulaw_bytes
from biomux.media.audio import decode_audio
from biomux_client import Interim, captures
from tests.harness import decisions, outcome, refused, voice
from tests.plugins.voice.sounds import wav

pytestmark = pytest.mark.usefixtures("models")


def heard(person, take=0):
    return decode_audio(voice(person, take).file)


def at_rate(person, take, rate):
    return wav(soxr.resample(heard(person, take).samples, 16000, rate), rate)


def chunks(data, rate, encoding, size):
    return [captures.audio(data[at : at + size], rate, encoding) for at in range(0, len(data), size)]


@pytest.mark.parametrize("rate", [22050, 44100, 48000])
def test_a_higher_rate_changes_nothing(client, rate):
    plain = client.compare([voice(0)], [voice(0, -1)])
    assert outcome(plain) == "MATCH"
    assert client.compare([voice(0)], [at_rate(0, -1, rate)]).score == pytest.approx(plain.score, abs=0.3)


@pytest.mark.parametrize("rates", [(8000,), (8000, 16000), (11025,), (48000,)])
def test_another_rate_does_not_make_different_speakers_match(client, gallery, rates):
    def resampled(person):
        samples, before = heard(person).samples, 16000
        for rate in rates:
            samples, before = soxr.resample(samples, before, rate), rate
        return wav(samples, before)

    speakers = [resampled(person) for person in range(14)]
    for number, capture in enumerate(speakers):
        client.enroll(str(number), capture, gallery=gallery)
    found = [client.identify(capture, gallery=gallery, max_candidates=14) for capture in speakers]
    strangers = [each.score for decision in found for each in decision.candidates[1:]]
    assert max(strangers) < 4
    assert np.mean(strangers) < 0.6  # calibrated scores average 0.43
    assert ("narrowband" in found[0].calibration.name) == (rates[0] < 16000)


def test_chunks_equal_the_file_and_stereo_equals_mono(client):
    samples = heard(1, -1).samples
    forms = [
        chunks(samples.tobytes(), 16000, "float32", 6400),
        [wav(np.column_stack([samples, samples]))],
        [voice(1, -1)],
    ]
    scores = [client.compare([voice(1)], form).score for form in forms]
    assert scores == pytest.approx([scores[-1]] * 3, abs=0.02)


def test_telephone_chunks_have_their_own_curve(client, gallery):
    client.enroll("caller", captures.audio(mulaw_bytes(heard(2)), 8000, "mulaw"), gallery=gallery)
    call = chunks(mulaw_bytes(heard(2, 1)), 8000, "mulaw", 160)
    *_, decision = client.stream_verify("caller", call, gallery=gallery, every_frame=True)
    assert (outcome(decision), decision.calibration.name) == ("MATCH caller", "voice-campplus-2:narrowband")


def test_short_speech_is_calibrated_as_short(client):
    decision = client.compare([voice(0)], [wav(heard(0, 1).samples[8000:32000], 16000)])
    assert decision.calibration.name == "voice-campplus-2:+short"
    assert [hint.reason_code for hint in decision.captures[1].hints] == ["TOO_SHORT"]


def test_a_stream_counts_the_seconds_of_speech(client, gallery):
    speech = np.concatenate([heard(0, take).samples for take in range(3)])
    events = client.stream_enroll(
        "x", chunks(speech.tobytes(), 16000, "float32", 12800), gallery=gallery, every_frame=True
    )
    reports = [
        report for event in events if isinstance(event, Interim) for report in event.captures if report.usable
    ]
    seconds = [report.measures["speech_seconds"] for report in reports]
    assert seconds[0] < 1.6 and 7 < seconds[-1] < 12


def test_a_new_speaker_is_a_new_visit(client, gallery):
    for person in (0, 1):
        client.enroll(f"s{person}", voice(person, 0), gallery=gallery)
    talk = np.concatenate([heard(person, take).samples for person, take in itertools.product((0, 1), (1, 2))])
    stream = [
        captures.audio(talk[at : at + 4000].tobytes(), 16000, "float32", offset_seconds=at / 16000)
        for at in range(0, len(talk), 4000)
    ]
    events = client.stream_identify(stream, gallery=gallery, every_frame=True, continuous=True)
    assert decisions(events) == ["MATCH s0", "MATCH s1"]


TIME = np.arange(48000) / 16000
BURSTS = np.sin(TIME * 12) > 0
NOT_SPEECH = {
    "silence": TIME * 0,
    "empty": TIME[:0],
    "one sample": TIME[:1],
    "offset": TIME * 0 + 0.3,
    "noise": np.random.default_rng(0).normal(0, 0.1, len(TIME)),
    "bursts": np.random.default_rng(0).normal(0, 0.1, len(TIME)) * BURSTS,
    "beeps": 0.3 * np.sin(TIME * 2765) * BURSTS,
    "sweep": 0.3 * np.sin(TIME**2 * 2000) * BURSTS,
}


@pytest.mark.parametrize("sound", NOT_SPEECH)
def test_what_is_not_speech_gets_no_score(client, gallery, sound):
    capture = captures.audio(NOT_SPEECH[sound].astype("<f4").tobytes(), 16000, "float32")
    for reply in (client.enroll("x", capture, gallery=gallery), client.identify(capture, gallery=gallery)):
        assert outcome(reply) == ("UNUSABLE NO_CAPTURE" if sound == "empty" else "UNUSABLE NO_SPEECH")


@pytest.mark.parametrize(
    "bad",
    [
        [captures.audio(b"\0" * 64, 0)],
        [captures.audio(b"\0" * 63, 16000)],
        [captures.audio(np.full(16, np.nan, "<f4").tobytes(), 16000, "float32")],
        [captures.audio(b"\0" * 64, 16000), captures.audio(b"\0" * 64, 8000)],
    ],
)
def test_malformed_audio_is_an_error(client, gallery, bad):
    with refused("INVALID_ARGUMENT", "BAD_AUDIO"):
        client.identify(*bad, gallery=gallery)


def test_a_playlist_is_not_followed(client, gallery, tmp_path):
    (tmp_path / "speech.flac").write_bytes(voice(0).file)
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{tmp_path}/speech.flac\n#EXT-X-ENDLIST\n"
    assert (
        outcome(client.identify(captures.file("voice", playlist.encode()), gallery=gallery))
        == "UNUSABLE UNDECODABLE"
    )
