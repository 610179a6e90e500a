"""The same decisions on the embedded default and on Triton with Redis."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from tritonclient.grpc import InferenceServerClient

from benchmarks import services
from benchmarks.suite.accuracy import search_lfw, stream_grid
from biomux.serving.subprocess_server import running_server
from tests.harness import eventually, face, health, outcome, refused, voice
from tests.shared import captures as sample


@pytest.fixture
def fleet(tmp_path, triton, redis_server):
    """It has no model files of its own."""
    settings = {
        "triton": triton.address,
        "redis_url": f"redis://{redis_server.address}",
        "plugins": "face voice fusion",
    }
    with running_server(tmp_path / "data", models_dir=tmp_path / "none", **settings) as running:
        yield running


def test_a_talker_is_identified_from_frames_and_audio_and_the_others_are_not(server, fleet):
    sample("video/grid")
    for each in (server, fleet):
        found = stream_grid(each)
        assert found.pop("bbaf3s") == "MATCH" and list(found.values()) == ["NO_MATCH"] * 6


def test_a_thousand_people_are_searched_with_the_same_decisions(server, fleet):
    sample("face/lfw")
    (figures, decisions), (_, on_triton) = search_lfw(server), search_lfw(fleet)
    assert figures["missed_with_two_false_positives"] <= 0.11
    # The default threshold holds the rate for the hardest group, which LFW is not.
    assert figures["missed"] <= 0.24 and figures["false_positives"] <= 2 / 500 * figures["stranger_searches"]
    assert list(map(outcome, on_triton)) == list(map(outcome, decisions))
    assert [each.score for each in on_triton] == pytest.approx([each.score for each in decisions], abs=0.05)


def test_calls_are_batched_on_their_way_to_triton(fleet, triton, client):
    def counts():
        with InferenceServerClient(triton.address) as statistics:
            (model,) = statistics.get_inference_statistics("face_embedder").model_stats
        return model.inference_count, model.execution_count

    before, pairs = (
        counts(),
        [
            ([face(person), voice(person % 9)], [face(person, 1), voice(person % 9, 1)])
            for person in range(24)
        ],
    )
    with fleet.client() as calls, ThreadPoolExecutor(24) as pool:
        batched = list(pool.map(lambda pair: calls.compare(*pair).score, pairs))
    faces, batches = (after - start for after, start in zip(counts(), before, strict=True))
    assert batches < faces == 48
    assert batched == pytest.approx([client.compare(*pair).score for pair in pairs], abs=0.01)


def test_an_outage_of_triton_is_an_error_and_the_server_recovers(tmp_path, triton_repository):
    port = services.free_port()
    with (
        running_server(tmp_path, triton=f"127.0.0.1:{port}", plugins="face fusion") as server,
        server.client() as client,
    ):
        assert "Triton" in server.traits["face"]
        with services.triton_server(triton_repository, port):
            eventually(lambda: health(server, "biomux.trait.face") == "SERVING")
            assert outcome(client.enroll("a", face(0))) == "ENROLLED a"
        with refused("UNAVAILABLE", "TRITON_UNAVAILABLE"):
            client.identify(face(0, 1))
