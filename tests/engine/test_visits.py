"""One visit gives one decision, and a stale frame none. The tests set the server's clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import samples
from benchmarks.degrading import video_frame
from benchmarks.sensors.doorway import Doorway, Person
from biomux.engine import recognition
from biomux.engine.capture import freshness
from biomux.engine.matching.deciders import Verification
from biomux.engine.plugins.pipeline import TemplateSet
from biomux.engine.requests import Capture, Query, Streaming
from biomux.engine.results import Decision, Pace
from biomux.errors import TimedOut
from biomux.sdk import Image, Slot
from biomux.storage.values import Subject
from tests.harness import face_pixels

pytestmark = pytest.mark.usefixtures("models")
EMPTY = np.full((250, 250, 3), 90, np.uint8)
STAFF, STRANGER = 0, 8


class Door:
    """A live stream that verifies one member of staff."""

    def __init__(self, monkeypatch, rate=1e-4, **options):
        self.now, self.decisions, self.interims, self.random = 1000.0, [], [], np.random.default_rng(0)
        for module in (freshness, recognition):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        faces = samples.pipeline().extractor(Slot("face"))
        template = faces.extract(faces.split(Image(face_pixels(STAFF)))[0])
        self.claim = Verification(Query(rate), Subject("a", TemplateSet(faces, "", [template]).entries()))
        self.stream = recognition.Recognition(
            samples.pipeline, self.claim, Streaming(**{"continuous": True} | options)
        )

    def show(self, pixels, *, after=0.3, late=0.0, stamped=True):
        self.now += after
        content = pixels if isinstance(pixels, bytes) else Image(pixels)
        self.stream.feed(Capture("face", content, offset_seconds=self.now - late if stamped else None))
        self.look()

    def person(self, number):
        return video_frame(face_pixels(number, 1), self.random)

    def silence(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.stream.wait(1)
            self.look()

    def look(self):
        for event in self.stream.look():
            (self.decisions if isinstance(event, Decision) else self.interims).append(event)

    @property
    def outcomes(self):
        return [f"{each.outcome.name} {each.reason_code}".strip() for each in self.decisions]

    @property
    def hint(self):
        return self.interims[-1].captures[0].hints[0].reason


@pytest.fixture
def door(monkeypatch):
    return Door(monkeypatch)


@pytest.mark.parametrize(("late", "stamped"), [(10, True), (0, True), (0, False)])
def test_a_cameras_last_frame_gives_no_second_match_after_a_stall(door, late, stamped):
    door.show(door.person(STAFF), stamped=stamped)
    door.show(last := door.person(STAFF), after=0.6, stamped=stamped)
    door.silence(10)
    door.show(last ^ 1, late=late, stamped=stamped)
    door.silence(5)
    assert door.outcomes == ["MATCH"]


def test_a_brief_gap_in_the_pictures_hides_neither_a_visit_nor_the_next(door):
    doorway = Doorway(640, 360)
    for number, seconds in ((STAFF, 0.6), (STAFF, 2), (STRANGER, 2), (STAFF, 2)):
        door.show(doorway.posed(Person("", face_pixels(number, 1)[25:225, 50:200].copy()), seconds, 9))
        door.silence(4)
    assert door.outcomes == ["MATCH", "NO_MATCH", "MATCH"]


def test_someone_who_was_seen_to_leave_is_matched_again(door):
    for _ in range(2):
        door.show(face_pixels(STAFF, 1))
        door.show(EMPTY, after=0.6)
        door.silence(5)
    assert door.outcomes == ["MATCH", "MATCH"] and len({each.track for each in door.decisions}) == 2


@pytest.mark.parametrize("continuous", [True, False])
def test_a_frame_that_was_held_up_is_refused_and_the_next_is_not(monkeypatch, continuous):
    door = Door(monkeypatch, continuous=continuous)
    door.show(EMPTY)
    door.show(door.person(STAFF), after=6, late=5)
    assert (door.outcomes, door.hint) == ([], "STALE")
    door.show(door.person(STAFF))
    assert door.outcomes == ["MATCH"]


def test_a_sender_that_stays_behind_is_told(door):
    door.show(EMPTY)
    door.show(EMPTY, after=6, late=5)
    with pytest.raises(TimedOut, match="5 seconds late"):
        for _ in range(40):
            door.show(EMPTY, late=5)


def test_a_clock_that_is_set_back_or_runs_slow_is_followed(door):
    door.show(EMPTY)
    for _ in range(10):
        door.show(EMPTY, late=3600)
    for hour in range(24):
        door.show(EMPTY, after=3600, late=3600 + 0.36 * hour)
    door.show(door.person(STRANGER), late=3609)
    for _ in range(10):
        door.show(EMPTY, late=3609)
    assert door.outcomes == ["NO_MATCH"]


def test_a_match_that_the_server_was_slow_to_make_is_withheld(door, monkeypatch):
    def slowly(*arguments, decide=door.claim.decide):
        door.now += 10
        return decide(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(door.claim, "decide", slowly)
        door.show(door.person(STAFF))
    assert door.outcomes == []
    door.show(door.person(STAFF))
    assert door.outcomes == ["UNUSABLE STALE", "MATCH"]


def test_a_repeated_picture_does_not_match_at_the_end_of_the_window(monkeypatch):
    first = Door(monkeypatch)
    first.show(face_pixels(STAFF, 1))
    rate = 10 ** -(first.decisions[0].score + 0.3)  # only the final look is lenient enough
    for picture, outcome in ((lambda n: 0, "UNUSABLE STALE"), (lambda n: n == 20, "MATCH")):
        door = Door(monkeypatch, rate)
        for number in range(25):
            door.show(face_pixels(STAFF, 1) ^ np.uint8(picture(number)), after=0.25)
        assert door.outcomes == [outcome]


def test_a_face_at_the_edge_gives_a_hint_and_no_decision(door):
    doorway = Doorway(640, 360)
    visitor = Person("a", face_pixels(STAFF, 1)[25:225, 50:200].copy())
    for _ in range(8):
        door.show(doorway.posed(visitor, 0.2, 9), after=1)
    assert (door.outcomes, door.hint) == ([], "CUT_OFF")
    for seconds in np.arange(0.2, 3, 0.05):
        door.show(doorway.posed(visitor, seconds, 3 - seconds), after=0.11)
    door.silence(5)
    assert door.outcomes == ["MATCH"] and door.stream.finish() == []


def test_a_departed_strangers_decision_says_so(door):
    door.show(door.person(STRANGER))
    left = door.now
    for _ in range(10):
        door.show(door.person(STAFF))
    match, refusal = door.decisions
    assert door.outcomes == ["MATCH", "NO_MATCH"] and match.track != refusal.track
    assert (match.departed, refusal.departed) == (False, True)
    assert refusal.last_seen_offset_seconds == left < match.last_seen_offset_seconds


def test_a_face_that_its_track_loses_is_not_matched_twice(door, monkeypatch):
    monkeypatch.setattr("biomux.engine.tracking.tracker.SAME_FACE_SCORE", 100)
    for _ in range(10):
        door.show(door.person(STAFF), after=0.6)
    assert door.outcomes == ["MATCH"]


def test_the_pace_follows_a_visit_and_a_heartbeat_is_answered(door):
    for shown, after in (
        (b"", 0),
        (EMPTY, 1),
        (EMPTY, 5),
        (door.person(STAFF), 0.11),
        (EMPTY, 1.5),
        (b"", 3),
    ):
        door.show(shown, after=after)
    assert [each.pace for each in door.interims] == [
        Pace(0.25, None),
        Pace(0.25, None),
        Pace(0.1, None),
        Pace(0.5, 0.5),
        Pace(0.1, 0.9),
        Pace(0.25, None),
    ]
    assert door.interims[-1].captures == []
