"""Live sensors: a real RTSP server, and a camera and microphone that play files."""

import ctypes.util
import json
import os
import subprocess
import sys
import threading
import time

import av
import pytest
import soxr

from benchmarks import services
from benchmarks.sensors.cameras import PASSWORD, HttpCamera, State
from benchmarks.sensors.doorway import Doorway, Person
from biomux.media.audio import decode_audio
from biomux_client import sources
from tests.harness import biomux, decisions, face, face_pixels, voice
from tests.shared import captures as sample
from tests.shared import require


@pytest.fixture
def talker(client, gallery, models):
    clip = sources.recording(sample("video/grid/bbaf2n.mpg"))
    assert decisions(client.stream_enroll("talker", clip, gallery=gallery, every_frame=True)) == [
        "ENROLLED talker"
    ]
    return ["--gallery", gallery, "--json"]


def publish(url, started, stop):
    """Plays a clip in a loop, for a minute at most."""
    with av.open(sample("video/grid/bbaf3s.mpg")) as clip:
        pictures = [frame.to_ndarray(format="yuv420p") for frame in clip.decode(video=0)]
    with av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
        stream = output.add_stream("mpeg4", 25, width=360, height=288, bit_rate=2_000_000)
        for number in range(1500):
            frame = av.VideoFrame.from_ndarray(pictures[number % len(pictures)], "yuv420p")
            frame.pts = number
            output.mux(stream.encode(frame))
            started.set()
            if stop.wait(0.04):
                return


def test_a_network_camera(server, talker, tmp_path):
    require(services.tool("mediamtx"), "mediamtx (run .ci/install-tools)")
    port, started, stop = services.free_port(), threading.Event(), threading.Event()
    with services.mediamtx_server(tmp_path, port):
        camera = threading.Thread(target=publish, args=(f"rtsp://127.0.0.1:{port}/door", started, stop))
        camera.start()
        started.wait(30)
        printed = biomux("stream", f"rtsp://127.0.0.1:{port}/door", *talker, server=server)
        stop.set()
        camera.join()
    assert (printed.status, printed.json["subject"]) == (0, "talker"), printed
    gone = biomux("stream", f"rtsp://user:hunter2@127.0.0.1:{port}/door", *talker, server=server)
    assert gone.json["error"]["reason"] == "BAD_SOURCE" and "hunter2" not in gone.out + gone.err


def test_a_lost_camera_is_an_error_and_gives_no_second_match(server, client, gallery, models):
    client.enroll("a", face(0), gallery=gallery)
    with HttpCamera(Doorway(640, 360), 10, snapshots=False) as camera:
        camera.doorway.enter(Person("a", face_pixels(0, 1)[25:225, 50:200, ::-1].copy()))
        command = [sys.executable, "-m", "biomux", "stream", camera.url, "--continuous", "--json"]
        with subprocess.Popen(
            [*command, "--gallery", gallery],
            env=os.environ | {"BIOMUX_DATA_DIR": str(server.data_dir)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as stream:
            first = json.loads(stream.stdout.readline())
            camera.state = State.STALLED
            rest, errors = stream.communicate(timeout=60)
    assert (first["subject"], stream.returncode) == ("a", 2)
    assert json.loads(rest)["error"]["reason"] == "BAD_SOURCE" and PASSWORD not in rest + errors


def test_a_film_with_a_damaged_packet_matches(client, gallery, talker, tmp_path):
    with av.open(sample("video/grid/bbaf3s.mpg")) as clip, av.open(tmp_path / "film.h264", "w") as film:
        track = film.add_stream("libx264", 25, {"preset": "ultrafast"}, width=360, height=288)
        frames = [av.VideoFrame.from_image(frame.to_image()) for frame in clip.decode(video=0)][:10]
        packets = [bytes(packet) for frame in (*frames, None) for packet in track.encode(frame)]
    packets[1] = packets[1][:5] + b"\xff" * 200
    (tmp_path / "film.h264").write_bytes(b"".join(packets))
    sent = list(sources.recording(tmp_path / "film.h264"))
    assert 5 < len(sent) < 10
    assert decisions(client.stream_identify(sent, gallery=gallery, every_frame=True)) == ["MATCH talker"]


def test_a_camera_gives_true_colours_and_says_when_it_stops(client, gallery, talker):
    def paced():
        for capture in sources.camera(str(sample("video/grid/bbaf3s.mpg"))):
            yield capture
            time.sleep(0.5)

    *_, decision = client.stream_identify(sources.together(paced()), gallery=gallery)
    from_file = client.identify(
        next(sources.recording(sample("video/grid/bbaf3s.mpg"), audio=None)), gallery=gallery
    )
    assert decision.candidates[0].traits[0].score == pytest.approx(from_file.score, abs=0.3)
    with pytest.raises(sources.SourceError, match="stopped"):
        list(sources.together(sources.camera(str(sample("video/grid/bbaf3s.mpg")))))


def test_a_microphone(server, client, gallery, models, tmp_path):
    require(ctypes.util.find_library("portaudio"), "PortAudio (run .ci/install-tools)")
    client.enroll("reader", voice(0), gallery=gallery)
    speech = soxr.resample(decode_audio(voice(0, 1).file).samples, 16000, 44100)
    (tmp_path / "speech.raw").write_bytes((speech * 32767).astype("<i2").tobytes() * 20)
    device = f'type file; slave.pcm null; file /dev/null; infile "{tmp_path}/speech.raw"; format raw'
    (tmp_path / ".asoundrc").write_text(f"pcm.!default {{ {device} }}\n")
    printed = biomux("stream", "--microphone", "--gallery", gallery, "--json", server=server, HOME=tmp_path)
    assert (printed.status, printed.json["subject"]) == (0, "reader"), printed
