"""Which frames of a continuous stream are looked at."""

import numpy as np
import pytest

from benchmarks import samples
from biomux.engine.matching.deciders import Verification
from biomux.engine.recognition import Recognition
from biomux.engine.requests import Capture, Query, Streaming
from biomux.engine.results import Interim
from biomux.sdk import Image
from biomux.storage.values import Subject
from tests.harness import face_pixels

pytestmark = pytest.mark.usefixtures("models")
EMPTY = np.full((250, 250, 3), 90, np.uint8)
ONE_SECOND = np.arange(25) / 25


def looks(pixels, offsets, **options):
    stream = Recognition(samples.pipeline, Verification(Query(1e-4), Subject("", ())), Streaming(**options))
    events = []
    for offset in offsets:
        stream.feed(Capture("face", Image(pixels), offset_seconds=float(offset)))
        events += stream.look()
    return sum(isinstance(event, Interim) for event in events)


def test_a_newcomer_is_looked_at_more_often_than_an_empty_doorway():
    assert looks(EMPTY, ONE_SECOND, continuous=True) == 4
    assert looks(face_pixels(0), ONE_SECOND, continuous=True) == 9
    assert looks(face_pixels(0), np.arange(75) / 25, continuous=True) == 16


@pytest.mark.parametrize(
    "options", [{}, {"continuous": True, "every_frame": True}, {"continuous": True, "require_blink": True}]
)
def test_other_streams_lose_no_frame(options):
    assert looks(EMPTY, ONE_SECOND, **options) == 25


def test_a_clock_that_stops_or_is_set_back_does_not_blind_the_camera():
    assert looks(EMPTY, [100, 100.04, 0, 0.04, 0.08], continuous=True) == 4


def test_one_who_hurries_out_of_sight_is_still_one_visit():
    stream = Recognition(
        samples.pipeline, Verification(Query(1e-4), Subject("", ())), Streaming(continuous=True)
    )
    for look, light in enumerate([0.1, 1, 0.1]):  # too dark to use at either end
        scene = np.zeros((250, 500, 3), np.uint8)
        scene[:, 110 * look :][:, :250] = face_pixels(0) * light
        stream.feed(Capture("face", Image(scene), offset_seconds=0.3 * look))
        assert stream.look()[0].captures[0].box
    assert len(stream.finish()) == 1
