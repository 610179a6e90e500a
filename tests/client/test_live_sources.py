"""What is read from a camera, and what of it is sent."""

import socket
import time
from itertools import islice

import av
import numpy as np
import pytest

from benchmarks.sensors.cameras import PASSWORD, HttpCamera, State
from benchmarks.sensors.doorway import Doorway, Person
from biomux_client import Interim, SourceError, captures, sources
from biomux_client.clock import SenderClock
from biomux_client.media.pictures import Picture
from biomux_client.media.scene import Scene
from biomux_client.sensor.reader import Reader

FIGURE = Person("", np.full((200, 150, 3), 250, np.uint8))


def sent(pacer, scene, pictures, reply=None):
    """How many of these go out, at 25 a second."""
    count, start = 0, max(time.monotonic(), scene.changed_at) + 10
    for number, pixels in enumerate(pictures):
        picture = Picture("face", av.VideoFrame.from_ndarray(pixels, "bgr24"), start + number / 25)
        scene.look_at(picture)
        count += bool(pacer.wanted(picture, scene.changed_at))
        pacer.hear(reply or Interim())
    return count


def test_only_a_change_is_sent_unless_the_server_follows_someone():
    doorway = Doorway(320, 180)
    empty = [doorway.picture(0) for _ in range(50)]
    walking = [doorway.posed(FIGURE, 0.3 + at / 70, 9) for at in range(50)]
    assert sent(sources.Pacer(), Scene(), empty) == 0
    assert sent(sources.Pacer(), Scene(), walking[:1] * 50) == 0  # it may have frozen long ago
    assert sent(sources.Pacer(), Scene(), walking, Interim(pace={"frame_pause_seconds": 0.25})) == 7
    assert sent(sources.Pacer(), Scene(), walking) == 4  # the server has yet to answer
    (pacer := sources.Pacer()).hear(Interim(pace={"frame_pause_seconds": 0.1, "still_pause_seconds": 0.5}))
    assert sent(pacer, Scene(), empty) == 4


def test_steady_noise_is_not_sent_and_a_voice_above_it_is():
    pacer, random = sources.Pacer(), np.random.default_rng(0)
    levels = [300] * 30 + [3000] * 10 + [300] * 30
    chunks = [
        captures.audio(random.normal(0, level, 1600).astype("<i2").tobytes(), 16000, offset_seconds=at / 8)
        for at, level in enumerate(levels)
    ]
    assert [at for at, chunk in enumerate(chunks) if pacer.wanted(chunk, 0)] == list(range(30, 47))


def test_a_picture_is_frozen_only_if_it_repeats_and_shows_something():
    def repeated_seconds(pictures):
        sent(sources.Pacer(), scene := Scene(), pictures)
        return round(scene.repeated_seconds)

    doorway = Doorway(320, 180)
    grainy = [doorway.picture(0) for _ in range(100)]
    assert repeated_seconds(grainy) == repeated_seconds([grainy[0] * 0] * 100) == 0
    assert repeated_seconds(grainy[:1] * 100) == repeated_seconds(grainy[:4] * 25) == 4


@pytest.mark.parametrize("again", [[30], [20, 35], range(20, 40)], ids=["one", "two", "a loop"])
def test_earlier_pictures_that_come_again_are_not_sent_and_count_as_frozen(again, monkeypatch):
    doorway, start = Doorway(320, 180), time.monotonic() + 10
    live = [doorway.posed(FIGURE, 0.3 + at / 70, 9) for at in range(45)] + [doorway.picture(0)]
    shown = live + [live[at] for at in again] * (240 // len(again))

    def readings(*_):
        for number, pixels in enumerate(shown):
            yield Picture("face", av.VideoFrame.from_ndarray(pixels, "bgr24"), start + number / 25)

    monkeypatch.setattr(sources, "network_readings", readings)
    given = []
    with pytest.raises(SourceError, match="has frozen"):
        given.extend(sources.network("http://camera"))
    assert len(given) == len(live)
    taken, reader = [], Reader(readings, 8)
    reader._read(lambda picture, _: taken.append(picture))
    assert len(taken) == len(live) and reader.fault.reason_code == "SOURCE_FROZEN"
    assert reader.scene.changed_at <= taken[-1].time


def test_a_looped_film_counts_as_live(monkeypatch):
    doorway, start = Doorway(320, 180), time.monotonic() + 10
    film = [doorway.posed(FIGURE, 0.3 + at / 150, 9) for at in range(75)]

    def readings(*_):
        for number, pixels in enumerate(film * 5):
            yield Picture("face", av.VideoFrame.from_ndarray(pixels, "bgr24"), start + number / 25)

    monkeypatch.setattr(sources, "network_readings", readings)
    assert len(list(islice(sources.network("http://camera"), 5 * 75 - 24))) == 5 * 75 - 24


def test_frames_that_come_in_a_burst_keep_their_times():
    clock = SenderClock()
    times = [
        clock.time_of(stamp, arrival)
        for stamp, arrival in ((7, 100), (8, 101), (9, 110), (10, 110), (18, 111))
    ]
    assert times == pytest.approx([100, 101, 102, 103, 111], abs=0.02)


@pytest.mark.parametrize("snapshots", [False, True])
def test_an_http_camera_gives_dated_frames_despite_damage_until_it_freezes(snapshots, monkeypatch):
    monkeypatch.setattr(sources, "FROZEN_SECONDS", 0.5)
    with HttpCamera(Doorway(320, 180), 10, snapshots=snapshots) as camera:
        start, frames = time.monotonic(), sources.network(camera.url)
        first, second = (each.offset_seconds for each in islice(frames, 2))
        assert start <= first < second <= time.monotonic()
        camera.state = State.CORRUPT
        assert len(list(islice(frames, 8))) == 8
        camera.state = State.FROZEN
        with pytest.raises(SourceError, match="has frozen"):
            list(islice(frames, 200))
        with pytest.raises(SourceError, match="401") as caught:
            next(sources.network(camera.url.replace("guard", "thief")))
    assert PASSWORD not in str(caught.value)


def test_only_a_cameras_kinds_of_address_are_opened():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(SourceError, match="must start with"),
    ):
        next(sources.network(f"tcp://127.0.0.1:{listener.getsockname()[1]}"))
