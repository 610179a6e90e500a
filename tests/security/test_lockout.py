"""Failed verifications slow down and then lock, on every replica."""

import queue
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from biomux_client import captures
from tests.admin_cli import cli, on_both, tried
from tests.harness import decisions, drawn, eventually, face, outcome, refused
from tests.shared import captures as sample


def failures(client, gallery):
    return client.get_subject("a", gallery=gallery).failed_verifications


def test_failures_slow_down_then_lock_until_unlocked(replicas):
    with on_both(replicas, slow_after_failures=2, lock_after_failures=4) as (one, other, gallery):
        one.enroll("a", drawn(1), gallery=gallery)
        one.enroll("b", drawn(3), gallery=gallery)

        def attempt(client, person):
            return tried(client.verify, "a", drawn(person, 1), gallery=gallery)

        def wait_seconds():
            with refused("RESOURCE_EXHAUSTED", "TOO_MANY_FAILURES") as caught:
                one.verify("a", drawn(1, 1), gallery=gallery)
            return int(re.search(r"\d+", caught.value.message)[0])

        def fail_after_the_wait():
            one.update_gallery(gallery, first_wait_seconds=0.01)
            eventually(lambda: attempt(other, 2) == "NO_MATCH")
            one.update_gallery(gallery, first_wait_seconds=1000)

        assert [attempt(one, 2), attempt(other, 1), failures(one, gallery)] == ["NO_MATCH", "MATCH a", 0]
        assert [attempt(one, 2), attempt(other, 2)] == ["NO_MATCH"] * 2 and wait_seconds() <= 30
        fail_after_the_wait()
        assert 1000 < wait_seconds() <= 2000
        fail_after_the_wait()
        assert attempt(one, 1) == attempt(other, 2) == "SUBJECT_LOCKED"
        assert one.verify("b", drawn(3, 1), gallery=gallery).subject == "b"
        folder = replicas[0].data_dir
        assert cli(folder, "list", "--locked", "--gallery", gallery).out == "a  1 iris, locked\n"
        assert cli(folder, "unlock", "a", "--gallery", gallery).status == 0
        assert attempt(one, 1) == "MATCH a"


@pytest.mark.parametrize("place", ["sqlite", "postgres"])
def test_simultaneous_attempts_get_no_more_answers(request, place):
    pair = (
        request.getfixturevalue("replicas")
        if place == "postgres"
        else [request.getfixturevalue("server")] * 2
    )
    with on_both(pair) as (*clients, gallery), ThreadPoolExecutor(16) as pool:
        clients[0].enroll("a", drawn(1), gallery=gallery)

        def storm(probe):
            return Counter(
                pool.map(lambda n: tried(clients[n % 2].verify, "a", probe, gallery=gallery), range(16))
            )

        assert storm(drawn(1, 1)) == {"MATCH a": 16}
        assert storm(drawn(2)) == {"NO_MATCH": 5, "TOO_MANY_FAILURES": 11}


def test_a_stream_is_one_attempt_even_if_it_is_broken_off(client, gallery):
    client.update_gallery(gallery, lock_after_failures=3)
    client.enroll("a", drawn(1), gallery=gallery)
    options = {"gallery": gallery, "every_frame": True, "window_seconds": 60}
    stranger = [drawn(2, take) for take in range(3)]
    assert decisions(client.stream_verify("a", stranger, **options)) == ["NO_MATCH"]
    assert failures(client, gallery) == 1
    frames = queue.Queue()
    frames.put(drawn(2))
    events = client.stream_verify("a", iter(frames.get, None), **options)
    next(events)
    events.close()
    frames.put(None)
    assert failures(client, gallery) == 2
    # The third attempt's early misses must not lock it out of its own match.
    assert decisions(client.stream_verify("a", [*stranger, drawn(1, 1)], **options)) == ["MATCH a"]
    assert failures(client, gallery) == 0


def test_each_visit_of_a_continuous_stream_is_an_attempt(client, gallery):
    client.update_gallery(gallery, lock_after_failures=2)
    client.enroll("a", drawn(1), gallery=gallery)
    visitors = [drawn(2), drawn(4), drawn(1, 1)]
    with refused("FAILED_PRECONDITION", "SUBJECT_LOCKED"):
        for event in decisions(
            client.stream_verify("a", visitors, gallery=gallery, continuous=True, every_frame=True)
        ):
            assert event == "NO_MATCH"


def test_an_unusable_capture_is_no_failure_and_a_gallery_can_opt_out(client, gallery):
    client.update_gallery(gallery, lock_after_failures=1)
    client.enroll("a", drawn(1, 0, "left"), gallery=gallery)
    for probe in (captures.file("iris", b"x"), drawn(1, 1, "right")):
        assert outcome(client.verify("a", probe, gallery=gallery)).startswith("UNUSABLE")
    client.update_gallery(gallery, skip_lockout=True)
    assert [tried(client.verify, "a", drawn(2), gallery=gallery) for _ in range(2)] == ["NO_MATCH"] * 2
    assert failures(client, gallery) == 0


def test_a_spoof_is_a_failure(client, gallery, models):
    client.update_gallery(gallery, skip_liveness=False)
    client.enroll("a", face(0), gallery=gallery)
    printed = captures.file("face", min(sample("spoof/nuaa/print").iterdir()))
    assert outcome(client.verify("a", printed, gallery=gallery)) == "SPOOF NOT_LIVE"
    assert failures(client, gallery) == 1
