"""Readiness, logs, the drain, and which calls an overloaded server refuses."""

import asyncio
import json
import threading
import urllib.error
import urllib.request

import pytest

from benchmarks import services
from biomux.api import job_queue
from biomux.api.memory_budget import MemoryBudget
from biomux.errors import Overloaded
from biomux.serving.subprocess_server import running_server
from tests.admin_cli import LIGHT
from tests.harness import decisions, drawn, eventually, health, metrics, refused


def readiness(server):
    try:
        return urllib.request.urlopen(server.metrics.replace("/metrics", "/ready"), timeout=30).status
    except urllib.error.HTTPError as error:
        return error.code


def test_a_drain_finishes_the_open_stream_and_the_log_is_json_with_no_subject(tmp_path, capfd):
    with (
        running_server(tmp_path, log_format="json", log_level="debug", **LIGHT) as server,
        server.client() as client,
    ):
        client.enroll("secret-name", drawn(1))
        with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
            client.get_subject("secret-other")
        assert readiness(server) == 200

        def frames():
            eventually(lambda: metrics(server, "biomux_open_streams") == [1])
            server.process.terminate()
            eventually(lambda: readiness(server) == 503)
            yield drawn(1, 1)

        assert decisions(client.stream_identify(frames())) == ["MATCH secret-name"]
        assert server.process.wait() == 0
    log = capfd.readouterr().err
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert [line["message"] for line in lines if line["level"] == "info"] == [
        "Ready",
        "Serving",
        "Draining",
        "Stopped",
    ]
    assert {"rpc": "GetSubject", "code": "NOT_FOUND", "reason": "SUBJECT_NOT_FOUND"} in [
        {name: line.get(name) for name in ("rpc", "code", "reason")} for line in lines
    ]
    assert "secret" not in log and server.key not in log


def test_a_replica_is_not_ready_until_triton_has_given_its_models(tmp_path, triton_repository):
    port = services.free_port()
    with running_server(tmp_path, triton=f"127.0.0.1:{port}", plugins="face fusion") as server:
        assert (readiness(server), health(server), metrics(server, "biomux_ready")) == (
            503,
            "NOT_SERVING",
            [0],
        )
        with services.triton_server(triton_repository, port):
            eventually(lambda: (readiness(server), health(server)) == (200, "SERVING"))


def test_a_call_that_would_wait_past_its_deadline_is_refused_at_once(monkeypatch):
    clock, gate = [0.0], threading.Event()
    monkeypatch.setattr(job_queue, "perf_counter", lambda: clock[0])

    def take_a_second():
        clock[0] += 1

    async def scenario():
        pool = job_queue.JobQueue(2, max_queue=100, memory=MemoryBudget(1 << 30))
        for _ in range(200):
            await pool.run(take_a_second)
        pool.admit(0.001)  # a free thread refuses nobody
        waiting = [asyncio.create_task(pool.run(gate.wait, 60)) for _ in range(19)]
        await asyncio.sleep(0)
        try:
            pool.admit(None)
            pool.admit(21)
            with pytest.raises(Overloaded, match="deadline"):
                pool.admit(19)
        finally:
            gate.set()
            await asyncio.gather(*waiting)
            pool.close()

    asyncio.run(scenario())
