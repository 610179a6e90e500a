"""The client sends a large call again and gives a frozen server up, and a stream outlasts a brief outage."""

import queue
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice, repeat

import grpc
import pytest

from biomux.serving.subprocess_server import running_server
from biomux_client import Client, Decision, captures, connection
from biomux_client.v1 import recognition_pb2
from tests.admin_cli import LIGHT
from tests.harness import drawn, eventually, health, outcome, refused


def test_a_call_of_many_megabytes_is_sent_again():
    sizes = []

    def identify(request, context):
        sizes.append(len(request))
        if len(sizes) < 3:
            context.abort(grpc.StatusCode.UNAVAILABLE, "Not yet.")
        return recognition_pb2.IdentifyResponse(decision=Decision(subject="ada")).SerializeToString()

    handlers = {"Identify": grpc.unary_unary_rpc_method_handler(identify)}
    mock = grpc.server(
        ThreadPoolExecutor(1),
        [grpc.method_handlers_generic_handler("biomux.v1.RecognitionService", handlers)],
    )
    port = mock.add_insecure_port("127.0.0.1:0")
    mock.start()
    try:
        with Client(f"127.0.0.1:{port}", "key") as client:
            assert client.identify(captures.file("face", bytes(3 << 20))).subject == "ada"
    finally:
        mock.stop(0)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("fickle"), database_timeout_seconds=6, **LIGHT) as running:
        with running.client() as client:
            client.enroll("ada", drawn(1))
        yield running


@contextmanager
def open_stream(client):
    feed = queue.Queue()
    feed.put(captures.file("iris", b"nothing yet"))
    with closing(client.stream_identify(iter(feed.get, None), continuous=True)) as stream:
        next(stream)
        try:
            yield feed, (event for event in stream if isinstance(event, Decision))
        finally:
            feed.put(None)


@pytest.mark.parametrize("frames", [0, 50])
def test_a_stream_ends_when_its_server_freezes(server, monkeypatch, frames):
    hasty = [
        (name, 1000 if value == connection.KEEPALIVE_MS else value) for name, value in connection._OPTIONS
    ]
    monkeypatch.setattr(connection, "_OPTIONS", hasty)
    with server.client() as client, open_stream(client) as (feed, decisions):
        server.process.send_signal(signal.SIGSTOP)
        try:
            for frame in islice(repeat(captures.file("iris", bytes(1 << 20))), frames):
                feed.put(frame)
            with refused("UNAVAILABLE", "UNAVAILABLE"):
                next(decisions)
        finally:
            server.process.send_signal(signal.SIGCONT)


@contextmanager
def database_away(server):
    with closing(sqlite3.connect(server.data_dir / "biomux.db", isolation_level=None)) as database:
        for table in ("galleries", "api_keys"):
            database.execute(f"ALTER TABLE {table} RENAME TO away_{table}")
        try:
            yield
        finally:
            for table in ("galleries", "api_keys"):
                database.execute(f"ALTER TABLE away_{table} RENAME TO {table}")


def test_a_stream_outlasts_a_brief_outage_but_not_a_long_one(server):
    with server.client() as client, open_stream(client) as (feed, decisions):
        with database_away(server):
            feed.put(drawn(2))
            eventually(lambda: health(server) == "NOT_SERVING")
        eventually(lambda: health(server) == "SERVING")
        feed.put(drawn(1, 1))
        assert "MATCH ada" in map(outcome, islice(decisions, 2))
        with database_away(server), refused("UNAVAILABLE", "DATABASE_UNAVAILABLE"):
            next(decisions)
