"""Several processes behind one port."""

import os
import signal
from pathlib import Path

import grpc
import pytest

from biomux.serving.subprocess_server import running_server
from biomux_client import Client
from tests.harness import biomux, drawn, eventually, health, metrics


def followers(server):
    children = [
        pid
        for task in Path(f"/proc/{server.process.pid}/task").glob("*/children")
        for pid in task.read_text().split()
    ]
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_workers_share_the_gallery_and_the_metrics_and_replace_one_that_dies(tmp_path):
    with running_server(tmp_path, workers=3, plugins="iris fusion") as server:
        with Client(server.address, server.key, connections=12) as client:
            for person in range(12):
                client.enroll(f"p{person}", drawn(person))
                assert client.identify(drawn(person, 1)).subject == f"p{person}"
        assert metrics(server, "biomux_rpc_seconds_count", rpc="Identify") == [12]
        assert metrics(server, "biomux_gallery_subjects") == [12]
        second = biomux(
            "serve", "--port", server.address.partition(":")[2], "--workers", 2, "--json", server=server
        )
        assert second.json["error"]["reason"] == "CANNOT_LISTEN"

        first = followers(server)
        os.kill(first[0], signal.SIGKILL)
        eventually(lambda: len(set(followers(server)) - set(first)) == 1)
        assert len(first) == len(followers(server)) == 2

        server.process.kill()

        def port_is_closed():
            try:
                return not health(server)
            except grpc.RpcError:
                return True

        eventually(port_is_closed)


def test_a_terminated_server_ends_its_workers_and_exits_cleanly(tmp_path):
    with running_server(tmp_path, workers=2, plugins="fusion") as server:
        (follower,) = followers(server)
    assert server.process.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.kill(follower, 0)
