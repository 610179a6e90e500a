"""Past a limit, a server with little memory to spare refuses clearly and goes on serving."""

import io
import queue
import resource
import struct
import zlib
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest

from biomux.serving.subprocess_server import running_server
from biomux_client import Client, SourceError, captures
from biomux_client.connection import MAX_MESSAGE_BYTES
from tests.admin_cli import client_as, tried
from tests.harness import decisions, drawn, eventually, outcome, refused, saved
from tests.shared import captures as sample

SPARE_BYTES = 1 << 30
CPU_SECONDS = 120
SIDE = 60_000


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    settings = {"max_streams_per_key": 2, "max_stream_captures": 5, "workers": 1}
    folder = tmp_path_factory.mktemp("capped")
    with running_server(folder, models_dir=models, plugins="iris voice fusion", **settings) as running:
        pid = running.process.pid
        used = int(Path(f"/proc/{pid}/statm").read_text().split()[5]) * resource.getpagesize()
        resource.prlimit(pid, resource.RLIMIT_DATA, (used + SPARE_BYTES,) * 2)
        resource.prlimit(pid, resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
        yield running
        assert running.process.poll() is None


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        yield connected


def claiming_to_be_huge(kind):
    data = bytearray(saved(np.zeros((123, 123), np.uint8), kind))
    if kind == "PNG":
        data[16:24] = struct.pack(">II", SIDE, SIDE)
        data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
        return bytes(data)
    order = {"JPEG": ">H", "JPEG2000": ">I", "BMP": "<I", "TIFF": "<I", "GIF": "<H"}[kind]
    return bytes(data).replace(struct.pack(order, 123), struct.pack(order, SIDE))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "JPEG2000", "BMP", "TIFF", "GIF"])
def test_a_picture_past_the_limit_is_refused_by_its_header(client, kind):
    assert outcome(client.identify(captures.file("iris", claiming_to_be_huge(kind)))) == "UNUSABLE TOO_LARGE"


def test_a_large_phone_photo_is_within_the_limit(client):
    file = io.BytesIO()
    PIL.Image.new("RGB", (8160, 6120), "grey").save(file, "JPEG")
    decision = client.identify(captures.file("iris", file.getvalue()))
    assert outcome(decision).startswith("UNUSABLE") and decision.reason_code not in (
        "TOO_LARGE",
        "UNDECODABLE",
    )


@pytest.mark.parametrize(
    ("rate", "seconds", "reason"),
    [(8000, 901, "TOO_LONG"), (384_000, 113, "TOO_LONG"), (100, 9, "BAD_SAMPLE_RATE")],
)
def test_a_small_file_of_endless_silence_is_refused(client, rate, seconds, reason):
    file = io.BytesIO()
    with av.open(file, "w", "flac") as container:
        stream = container.add_stream("flac", rate, layout="mono", options={"compression_level": "0"})
        for _ in range(seconds):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, rate), np.int16), "s16", "mono")
            frame.rate = rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert outcome(client.identify(captures.file("voice", file.getvalue()))) == f"UNUSABLE {reason}"


def test_too_many_bytes_or_captures_are_refused(server, client, tmp_path):
    with refused("RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED"):
        client.identify(captures.file("iris", bytes(MAX_MESSAGE_BYTES)))
    with refused("INVALID_ARGUMENT", "BAD_CAPTURE_COUNT"):
        client.identify(*[captures.file("iris", b"x")] * 257)
    with Client(server.address, "bmx_guess") as stranger, refused("UNAUTHENTICATED", "KEY_INVALID"):
        stranger.identify(captures.file("iris", bytes(MAX_MESSAGE_BYTES)))  # never read, so never too large
    with (tmp_path / "disk.png").open("wb") as file:
        file.truncate(MAX_MESSAGE_BYTES + 1)
    with pytest.raises(SourceError, match="larger than the 128 MiB"):
        captures.file("iris", tmp_path / "disk.png")


def test_only_a_continuous_stream_is_endless(client):
    frames = [captures.file("iris", b"x")] * 6
    assert decisions(client.stream_identify(frames[:5])) == ["UNUSABLE UNDECODABLE"]
    assert decisions(client.stream_identify(frames, continuous=True)) == []
    with refused("RESOURCE_EXHAUSTED", "STREAM_TOO_LONG"):
        list(client.stream_enroll("a", frames))


def test_a_key_has_only_so_many_streams(server, client):
    def one_more(caller):
        return tried(lambda: list(caller.stream_identify([]))[-1])

    with client_as(server, "sensor") as door:
        feeds = [queue.Queue() for _ in range(2)]
        streams = [door.stream_identify(iter(feed.get, None)) for feed in feeds]
        for feed, stream in zip(feeds, streams, strict=True):
            feed.put(captures.file("iris", b"x"))
            next(stream)
        assert [one_more(door), one_more(client)] == ["TOO_MANY_STREAMS", "UNUSABLE NO_CAPTURE"]
        streams[0].close()
        eventually(lambda: one_more(door) == "UNUSABLE NO_CAPTURE")
        for feed in feeds:
            feed.put(None)


def test_a_wsq_file_that_crashes_the_decoder_is_merely_unusable(client):
    data = bytearray(sample("formats/fingerprint/img.wsq").read_bytes())
    data[430], data[583], data[808] = 13, 223, 194
    assert outcome(client.identify(captures.file("iris", bytes(data)))) == "UNUSABLE UNDECODABLE"
    assert client.identify(drawn(1)).captures[0].usable
