"""A key that calls too often, or whose searches keep failing, is held back. No other key is."""

import queue

import pytest

from biomux.serving.subprocess_server import running_server
from tests.admin_cli import LIGHT, cli, client_as, tried
from tests.harness import decisions, drawn, eventually

FAILURES = 3


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"calls_per_second": 5, "failed_searches_per_minute": FAILURES}
    with (
        running_server(tmp_path_factory.mktemp("quotas"), **limits, **LIGHT) as running,
        running.client() as client,
    ):
        client.enroll("ada", drawn(1))
        yield running


def test_a_key_is_limited_to_its_rate(server):
    with client_as(server, "integrator") as greedy, client_as(server, "integrator") as other:
        ends = [tried(greedy.verify, "nobody", drawn(1)) for _ in range(100)]
        assert ends[:10] == ["SUBJECT_NOT_FOUND"] * 10 and ends.count("RATE_LIMITED") > 30
        assert tried(other.identify, drawn(1, 1)) == "MATCH ada"
        eventually(lambda: tried(greedy.identify, drawn(1, 1)) == "MATCH ada")


def test_a_sensor_whose_searches_keep_failing_is_slowed_though_some_match(server):
    with client_as(server, "sensor") as guesser, client_as(server, "sensor") as door:
        ends = [tried(guesser.identify, drawn(person, 1)) for person in (2, 1, 3, 1, 4, 5)]
        assert ends == [*["NO_MATCH", "MATCH ada"] * 2, "NO_MATCH", "TOO_MANY_FAILURES"]
        assert tried(lambda: list(guesser.stream_identify([drawn(2)]))) == "TOO_MANY_FAILURES"
        assert tried(guesser.verify, "ada", drawn(1, 1)) == "MATCH ada"
        assert decisions(door.stream_identify([drawn(1, 1)])) == ["MATCH ada"]
    with client_as(server, "integrator") as registry:
        assert {tried(registry.identify, drawn(person)) for person in range(2, 3 + FAILURES)} == {"NO_MATCH"}


def test_breaking_a_stream_off_is_no_free_guess(server):
    with client_as(server, "sensor") as guesser:
        for person in range(2, 2 + FAILURES):
            feed = queue.Queue()
            feed.put(drawn(person))
            next(stream := guesser.stream_identify(iter(feed.get, None)))
            stream.close()
            feed.put(None)
        eventually(lambda: tried(guesser.identify, drawn(1, 1)) == "TOO_MANY_FAILURES", 10)


def test_an_import_waits_for_its_quota(server, tmp_path):
    for person in range(16):
        (tmp_path / f"{person}.png").write_bytes(drawn(20 + person).file)
    cli(server.data_dir, "galleries", "create", "imported")
    printed = cli(server.data_dir, "import", tmp_path, "--trait", "iris", "--gallery", "imported", "--json")
    assert (printed.status, printed.json["subjects"]) == (0, 16)
