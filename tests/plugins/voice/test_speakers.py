"""Recordings with several channels or speakers, and long ones."""

import numpy as np
import pytest

from benchmarks.degrading import mulaw_bytes
from benchmarks.suite.calls import taking_turns
from biomux.sdk import Audio
from biomux_client import captures
from tests.harness import biomux, decisions, outcome, refused, voice
from tests.plugins.voice.sounds import live, said, wav

pytestmark = pytest.mark.usefixtures("models")

CALLER, AGENT, STRANGER = 2, 7, 4


@pytest.fixture(scope="module")
def call():
    return taking_turns(said(AGENT, 0, 1, 2), said(CALLER, 4, 5, 6))[: 15 * 16000]  # the agent speaks last


@pytest.fixture
def enrolled(client, gallery):
    for name, person in (("caller", CALLER), ("stranger", STRANGER)):
        client.enroll(name, wav(said(person, 0, 1, 2)), gallery=gallery)
    return {"gallery": gallery}


@pytest.mark.parametrize("gain", [-1, -0.8, 0])
def test_a_second_channel_that_is_reversed_or_dead_changes_nothing(client, gain):
    both = np.outer(said(0, -1), [gain, 1])
    plain = client.compare([voice(0)], [voice(0, -1)])
    assert outcome(plain) == "MATCH"
    for form in ([wav(both)], live(both)):
        assert client.compare([voice(0)], form).score == pytest.approx(plain.score, abs=0.1)


def test_a_damaged_packet_is_skipped(client):
    file = voice(0, 1).file
    middle = len(file) // 2
    for damaged in (file[: len(file) * 9 // 10], file[:middle] + b"\xff" * 200 + file[middle + 200 :]):
        assert outcome(client.compare([voice(0)], [captures.file("voice", damaged)])) == "MATCH"


def test_two_speakers_are_not_enrolled_as_one(client, gallery, call):
    brief = np.append(said(AGENT, 0)[:32000], said(CALLER, 0)[32000:])
    after_a_greeting = np.append(said(AGENT, 0, 1, 2, 3), said(CALLER, 0)[8000:48000])
    for form in ([wav(call)], live(call), [wav(call.sum(axis=1))], [wav(brief)], [wav(after_a_greeting)]):
        assert outcome(client.enroll("x", *form, gallery=gallery)) == "UNUSABLE SEVERAL_SPEAKERS"


def test_a_chosen_channel_is_the_only_one_heard(client, gallery, call):
    assert outcome(client.enroll("x", wav(call, channel=1), gallery=gallery)) == "ENROLLED x"
    assert outcome(client.verify("x", *live(call, channel=1), gallery=gallery)) == "MATCH x"
    assert client.verify("x", *live(call, channel=0), gallery=gallery).score < 2
    assert client.verify("x", voice(AGENT), gallery=gallery).score < 2
    with refused("INVALID_ARGUMENT", "BAD_AUDIO"):
        client.verify("x", wav(call, channel=2), gallery=gallery)
    with refused("INVALID_ARGUMENT", "BAD_AUDIO"):
        client.verify("x", live(call, channel=1)[0], live(call)[1], gallery=gallery)


def test_the_cli_chooses_a_channel(server, enrolled, call, tmp_path):
    (path := tmp_path / "call.wav").write_bytes(wav(call).file)
    command = ("verify", "caller", "--voice", path, "--gallery", enrolled["gallery"], "--channel")
    assert [biomux(*command, channel, server=server).status for channel in (0, 1)] == [1, 0]


@pytest.mark.parametrize("mono", [False, True])
def test_a_caller_who_takes_turns_with_an_agent_verifies(client, enrolled, call, mono):
    heard = call.sum(axis=1) if mono else call
    assert outcome(client.verify("caller", wav(heard), **enrolled)) == "MATCH caller"
    assert client.verify("stranger", wav(heard), **enrolled).score < 2
    for at_end in (False, True):
        events = client.stream_verify(
            "caller", live(heard), every_frame=True, decide_at_end=at_end, **enrolled
        )
        assert decisions(events) == ["MATCH caller"]


def test_each_speaker_tried_is_charged_for(client, enrolled, call):
    alone, both = (client.verify("caller", wav(call, channel=at), **enrolled).score for at in (1, None))
    assert alone - both == pytest.approx(np.log10(2), abs=0.02)


def test_all_of_a_long_call_counts(client):
    def score(speech):
        call = captures.audio(mulaw_bytes(Audio(speech, 16000)), 8000, "mulaw")
        return client.compare([voice(CALLER)], [call]).score

    takes = range(1, 8)
    whole = score(said(CALLER, *takes))
    assert whole > np.mean([score(said(CALLER, take)) for take in takes]) + 0.1
    assert score(said(CALLER, *takes[::-1])) == pytest.approx(whole, abs=0.05)
