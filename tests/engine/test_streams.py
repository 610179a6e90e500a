"""Streams. Apart from the GRID clips they are simulated, by seeded changes to stills."""

import asyncio
import itertools
import queue
import time

import grpc
import numpy as np
import pytest

from benchmarks.degrading import video_frame
from biomux.media.audio import decode_audio
from biomux.serving.subprocess_server import running_server
from biomux_client import AsyncClient, Interim, SourceError, captures, sources
from biomux_client.v1 import recognition_pb2 as pb
from biomux_client.v1.recognition_pb2_grpc import RecognitionServiceStub
from tests.harness import (
    decisions,
    eventually,
    face,
    face_pixels,
    iris,
    metric,
    metrics,
    outcome,
    refused,
    voice,
)
from tests.shared import captures as sample

pytestmark = pytest.mark.usefixtures("models")
EMPTY = np.full((250, 250, 3), 90, np.uint8)


def film(*scenes, fps=10):
    """Each scene is its seconds and the people in view, from left to right."""
    random, clock = np.random.default_rng(0), itertools.count()
    for seconds, *persons in scenes:
        for _ in range(int(seconds * fps)):
            views = [video_frame(face_pixels(person, 1), random)[30:220, 45:205] for person in persons]
            yield captures.frame("face", np.hstack(views or [EMPTY]), "rgb", offset_seconds=next(clock) / fps)


@pytest.fixture
def staff(client, gallery):
    for person in range(3):
        client.enroll(f"p{person}", face(person), gallery=gallery)
    return {"gallery": gallery, "every_frame": True}


def test_a_stream_gives_hints_and_decides_as_soon_as_it_can(client, staff):
    *interims, decision = client.stream_identify(film((0.3,), (3, 1)), **staff)
    assert outcome(decision) == "MATCH p1"
    assert [each.captures[0].hints[0].reason_code for each in interims[:3]] == ["NO_FACE"] * 3
    assert len(interims) == 4 and interims[-1].score >= interims[-1].threshold


def test_a_stranger_is_refused_when_the_window_ends_though_the_camera_runs_on(client, staff):
    events = list(client.stream_verify("p0", film((60, 8)), window_seconds=1, **staff))
    assert decisions(events) == ["NO_MATCH"] and len(events) == 12


def test_a_change_of_person_starts_afresh(client, staff):
    *_, decision = client.stream_identify(film((1, 8), (1, 2)), **staff)
    assert outcome(decision) == "MATCH p2"
    assert decision.candidates[0].traits[0].score > 6  # not diluted by the stranger's frames
    assert (
        decision.score < decision.candidates[0].traits[0].score - 2
    )  # nor are the stranger's looks forgotten


def test_two_people_in_view_are_never_pooled(client, staff):
    client.delete_subject("p0", gallery=staff["gallery"])
    events = list(client.stream_identify(film((2, 1, 8, 2)), each_face=True, **staff))
    found = sorted((event for event in events if not isinstance(event, Interim)), key=lambda each: each.box.x)
    assert list(map(outcome, found)) == ["MATCH p1", "NO_MATCH", "MATCH p2"]


def test_continuous_mode_gives_one_event_a_visit(client, staff):
    day = film((1,), (7, 0), (2, 8), (3,), (1, 1), (0.5,), (1, 1), (3,), (1, 0), (1, 2), fps=6)
    events = client.stream_identify(day, continuous=True, **staff)
    assert decisions(events) == ["MATCH p0", "NO_MATCH", "MATCH p1", "MATCH p0", "MATCH p2"]


def test_an_empty_stream_is_unusable_and_an_empty_doorway_is_no_event(client, staff):
    assert decisions(client.stream_identify([], **staff)) == ["UNUSABLE NO_CAPTURE"]
    assert decisions(client.stream_identify(film((3,)), **staff)) == ["UNUSABLE NO_FACE"]
    assert decisions(client.stream_identify(film((3,)), continuous=True, **staff)) == []


def test_repeated_frames_add_no_evidence(client, staff):
    def scores(count):
        events = client.stream_verify("p0", [face(0, 1)] * count, false_match_rate=1e-25, **staff)
        return [event.score for event in events if event.HasField("score")]

    assert scores(1) == scores(20) and len(scores(1)) == 2


def test_a_print_in_a_stream_is_a_spoof(client, staff):
    printed = captures.file("face", sorted(sample("spoof/nuaa/print").iterdir())[0])
    client.enroll("holder", printed, gallery=staff["gallery"])
    client.update_gallery(staff["gallery"], skip_liveness=False)
    assert decisions(client.stream_identify([printed] * 12, **staff)) == ["SPOOF NOT_LIVE"]


def test_a_deletion_holds_in_a_stream_that_is_already_open(client, staff):
    feed = queue.Queue()
    events = client.stream_identify(iter(feed.get, None), **staff)
    feed.put(face(8))
    next(events)
    client.delete_subject("p1", gallery=staff["gallery"])
    feed.put(face(1, 1))
    feed.put(None)
    assert decisions(events) == ["NO_MATCH"]


def test_a_live_stream_skips_to_the_newest_frame_and_keeps_all_audio(server, client, staff):
    dropped = metric(server, "biomux_dropped_frames_total")
    frames = [face(8, take % 3) for take in range(200)]
    events = list(client.stream_identify([voice(5), *frames, face(2, 1)], gallery=staff["gallery"]))
    handled = [report.trait for event in events[:-1] for report in event.captures]
    assert outcome(events[-1]) == "MATCH p2"
    assert handled.count("voice") == 1 and handled.count("face") < 201
    assert metric(server, "biomux_dropped_frames_total") - dropped == 201 - handled.count("face")


def test_an_enrollment_stream_refuses_a_change_of_person(client, staff):
    assert decisions(client.stream_enroll("x", film((1, 7), (1, 8)), **staff)) == [
        "UNUSABLE CAPTURES_DISAGREE"
    ]
    assert decisions(client.stream_enroll("x", film((1,), (1, 7), (1,)), **staff)) == ["ENROLLED x"]
    assert outcome(client.identify(face(7), gallery=staff["gallery"])) == "MATCH x"


def test_a_broken_off_enrollment_stores_nothing(server, client, staff):
    def failing():
        yield iris(0)
        time.sleep(0.05)
        raise SourceError("unplugged")

    for attempt in range(10):
        with pytest.raises(SourceError, match="unplugged"):
            list(client.stream_enroll(f"failed-{attempt}", failing(), **staff))
        feed = queue.Queue()
        feed.put(iris(0))
        events = client.stream_enroll(f"cancelled-{attempt}", iter(feed.get, None), **staff)
        next(events)
        events.close()
        feed.put(None)
    eventually(lambda: metrics(server, "biomux_open_streams") == metrics(server, "biomux_queue_depth") == [0])
    assert [subject.id for subject in client.list_subjects(gallery=staff["gallery"])] == ["p0", "p1", "p2"]


def test_the_asyncio_client_streams_a_clip(server, client, gallery):
    async def run():
        async def frames(name):
            for capture in sources.recording(sample(f"video/grid/{name}.mpg")):
                yield capture

        options = {"gallery": gallery, "every_frame": True}
        async with AsyncClient(server.address, server.key) as calls:
            clip = sources.recording(sample("video/grid/bbaf2n.mpg"))
            events = [event async for event in calls.stream_enroll("talker", clip, **options)]
            events += [event async for event in calls.stream_verify("talker", frames("bbaf3s"), **options)]
            with pytest.raises(SourceError):
                await anext(calls.stream_identify(sources.recording("missing.mp4"), **options))
            return events, [subject async for subject in calls.list_subjects(gallery=gallery)]

    events, (subject,) = asyncio.run(run())
    assert decisions(events) == ["ENROLLED talker", "MATCH talker"]
    assert sorted(template.trait for template in subject.templates) == ["face", "voice"]


CONFIG = pb.StreamingIdentifyRequest(config={})


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([], "first message must be its config"),
        (
            [pb.StreamingIdentifyRequest(capture=captures.file("face", b""))],
            "first message must be its config",
        ),
        ([CONFIG, CONFIG], "Only a stream's first message"),
        ([CONFIG, pb.StreamingIdentifyRequest()], "needs a file"),
        ([CONFIG, pb.StreamingIdentifyRequest(capture=captures.file("aura", b""))], "no trait 'aura'"),
    ],
)
def test_a_stream_out_of_order_is_an_error(server, messages, complaint):
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as caught:
        key = [("authorization", f"Bearer {server.key}")]
        list(RecognitionServiceStub(channel).StreamingIdentify(iter(messages), metadata=key))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT and complaint in caught.value.details()


def test_an_idle_stream_is_ended(tmp_path):
    silence = queue.Queue()
    with (
        running_server(tmp_path, plugins="fusion", idle_seconds=0.3) as server,
        server.client() as client,
        refused("DEADLINE_EXCEEDED", "STREAM_IDLE"),
    ):
        list(client.stream_identify(iter(silence.get, None)))
    silence.put(None)


def test_a_speaker_who_has_left_is_not_heard_again(client, gallery):
    def said(samples, start):
        return [
            captures.audio(
                samples[at : at + 4000].tobytes(), 16000, "float32", offset_seconds=start + at / 16000
            )
            for at in range(0, 48000, 4000)
        ]

    first, stranger = (decode_audio(voice(person, 1).file).samples for person in (0, 5))
    client.enroll("a", voice(0), gallery=gallery)
    stream = said(first, 0) + said(first * 0, 60) + said(first, 120) + said(stranger, 180)
    events = client.stream_identify(stream, gallery=gallery, every_frame=True, continuous=True)
    assert decisions(events) == ["MATCH a", "MATCH a", "NO_MATCH"]


def test_the_next_person_gets_an_event_though_they_present_another_position(client, staff):
    shown = [("a", iris(0, 0, "left"), iris(0, 1, "left")), ("b", iris(1, 0, "right"), iris(1, 1, "right"))]
    for name, enrolled, _ in shown:
        client.enroll(name, enrolled, gallery=staff["gallery"])
    events = client.stream_identify([probe for *_, probe in shown], continuous=True, **staff)
    assert decisions(events) == ["MATCH a", "MATCH b"]


def test_the_window_ends_though_the_sensor_sends_no_more(client, staff):
    feed = queue.Queue()
    feed.put(face(8))
    events = client.stream_identify(iter(feed.get, None), gallery=staff["gallery"], window_seconds=1)
    assert decisions(events) == ["NO_MATCH"]
    feed.put(None)


def test_turning_liveness_on_reaches_a_stream_that_is_open(client, staff):
    prints = [captures.file("face", path) for path in sorted(sample("spoof/nuaa/print").iterdir())]
    client.enroll("holder", prints[0], gallery=staff["gallery"])
    feed = queue.Queue()
    events = client.stream_identify(iter(feed.get, None), **staff)
    feed.put(face(8))
    next(events)
    client.update_gallery(staff["gallery"], skip_liveness=False)
    for capture in (prints[0], prints[0], None):
        feed.put(capture)
    assert decisions(events) == ["SPOOF NOT_LIVE"]


def test_a_stream_for_each_face_says_why_it_found_none(client, staff):
    assert decisions(client.stream_identify(film((3,)), each_face=True, **staff)) == ["UNUSABLE NO_FACE"]
