"""One caller can't take the server's time or memory from the others."""

import asyncio
import threading
import time
from contextvars import copy_context

import cv2
import psutil
import pytest

from benchmarks.fleet import hogs
from biomux.api.job_queue import JobQueue
from biomux.api.memory_budget import MemoryBudget
from biomux.current_job import JOB, RunningJob, need_memory
from biomux.errors import Cancelled, Overloaded, Unusable
from biomux.media.images import decode_image
from biomux.serving.subprocess_server import running_server
from biomux.telemetry.calls import CALL, CallRecord
from biomux_client import captures
from tests.harness import face, face_pixels, metric, outcome, saved
from tests.shared import captures as sample


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    sample("voice/librispeech")
    with running_server(
        tmp_path_factory.mktemp("hogged"), models_dir=models, plugins="face voice fusion"
    ) as running:
        yield running


@pytest.mark.parametrize(
    "call", [lambda client, long: client.identify(long), lambda client, long: client.compare([long], [long])]
)
def test_work_stops_when_its_caller_leaves_and_another_key_is_served_meanwhile(server, call):
    found = hogs.abandoned_calls(server, call)
    # One that arrives after the others have taken every thread may be refused at once.
    assert set(found["hogs_got"]) - {"QUEUE_TOO_SLOW"} == {"DEADLINE_EXCEEDED"}
    assert found["greatest_queue_depth"]
    assert found["other_keys_calls"] > 1 and found["cpu_seconds_after"] < 2  # the whole would take minutes


def test_huge_pictures_and_idle_streams_stay_within_the_budget(server):
    found = hogs.posters(server, "RGB")
    assert found["hogs_got"] == ["NO_FACE"] and found["peak_megabytes"] < 2000
    assert hogs.idle_streams(server, 4)["held_megabytes"] < 200
    assert metric(server, "biomux_memory_held_bytes") == 0


@pytest.mark.parametrize("kind", ["JPEG", "BMP", "frame"])
def test_a_reduced_picture_matches_and_its_box_is_in_the_pixels_that_were_sent(server, kind):
    large = cv2.resize(face_pixels(0, 1), None, fx=20, fy=20)
    probe = (
        captures.frame("face", large, layout="rgb")
        if kind == "frame"
        else captures.file("face", saved(large, kind))
    )
    with server.client() as client:
        small, found = (client.compare([face(0)], [each]) for each in (face(0, 1), probe))
    assert outcome(found) == "MATCH"
    assert (found.box.x, found.box.width) == pytest.approx((20 * small.box.x, 20 * small.box.width), rel=0.1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_reduced_picture_keeps_its_scale(kind):
    image = decode_image(saved(cv2.resize(face_pixels(0), (1000, 400)), kind, dpi=(1000, 1000)), 1000, 16_000)
    assert image.pixels.shape[:2] == (80, 200)
    assert (image.dpi, image.file_dpi) == pytest.approx((200, 200), abs=0.1)


def test_a_slow_decoder_runs_apart_and_is_stopped_when_its_caller_leaves():
    pixels = cv2.resize(face_pixels(0), (900, 900))
    file = saved(pixels, "JPEG2000")
    assert (decode_image(file).pixels == pixels).all()
    with pytest.raises(Unusable, match="damaged"):
        decode_image(file[:300])
    children, job = set(psutil.Process().children()), RunningJob(lambda *_: None)
    threading.Timer(0.05, setattr, (job, "abandoned", True)).start()
    with pytest.raises(Cancelled):
        copy_context().run(lambda: (JOB.set(job), decode_image(file)))
    assert set(psutil.Process().children()) <= children


async def as_key(key, action, *arguments):
    CALL.set(CallRecord("id", key))
    result = action(*arguments)
    return await result if result else None


def start(key, action, *arguments):
    return asyncio.create_task(as_key(key, action, *arguments))


def test_keys_take_turns_and_a_full_queue_refuses_only_the_key_that_filled_it():
    gate, order = threading.Event(), []

    def work(key):
        order.append(key)
        gate.wait(60)
        time.sleep(0.02)

    async def scenario():
        jobs = JobQueue(1, 30, MemoryBudget(1000))
        calls = [start(key, jobs.run, work, key) for key in "a" * 24 + "bbbccc"]
        await asyncio.sleep(0)
        try:
            with pytest.raises(Overloaded, match="limit"):
                await start("a", jobs.admit)
            await start("b", jobs.admit)
        finally:
            gate.set()
            await asyncio.gather(*calls)
            jobs.close()

    asyncio.run(scenario())
    assert order[-6:] == ["a"] * 6


def test_large_jobs_wait_for_memory_and_small_ones_do_not():
    holding, gate, done = threading.Event(), threading.Event(), []

    def work(name, size):
        need_memory(size)
        if name == "first":
            holding.set()
            gate.wait(60)
        done.append(name)

    async def scenario():
        jobs = JobQueue(5, 30, MemoryBudget(1000))
        first = start("a", jobs.run, work, "first", 5000)
        await asyncio.to_thread(holding.wait, 60)
        second, leaving = (start("a", jobs.run, work, name, 600) for name in ("second", "leaving"))
        other = start("b", jobs.run, work, "another key's", 600)
        await start("a", jobs.run, work, "small", 50)
        leaving.cancel()
        await asyncio.sleep(0.2)
        gate.set()
        await asyncio.gather(first, second, other)
        jobs.close()

    asyncio.run(scenario())
    assert done == ["small", "first", "another key's", "second"]


def test_a_key_gets_half_of_the_memory_that_the_others_leave():
    budget = MemoryBudget(1000)
    for key, size in (("a", 400), ("a", 100), ("b", 200), ("b", 50)):
        budget.hold(key, size)
    for key, size in (("a", 1), ("b", 1), ("c", 251)):
        with pytest.raises(Overloaded):
            budget.hold(key, size)
    budget.release("a", 500)
    budget.hold("b", 250)
