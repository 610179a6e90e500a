"""Our use of each network against its makers' own code, and the shapes that the hub's files have."""

import hashlib
import http.server
import threading
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import sherpa_onnx
from huggingface_hub import constants

from benchmarks import samples
from biomux.errors import NotConfigured, Unavailable
from biomux.inference.files import pull
from biomux.inference.in_process import InProcess
from biomux.media.audio import decode_audio
from biomux.sdk import Box, ModelSpec, unit
from biomux_plugins.face.detection import detect_at
from biomux_plugins.face.networks import DETECTOR, EMBEDDER
from biomux_plugins.voice.filterbanks import filterbanks
from tests.harness import face_pixels, voice


def test_detection_agrees_with_opencv(models):
    oracle = cv2.FaceDetectorYN.create(str(models / DETECTOR.file), "", (224, 224), 0.8)
    for person in range(10):
        pixels = np.ascontiguousarray(face_pixels(person)[13:237, 13:237])
        ours = detect_at(samples.components().models.get(DETECTOR.name), pixels, 224)
        for row in oracle.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]:
            same = max(ours, key=lambda face: face.box.overlap(Box(*row[:4])))
            assert same.confidence == pytest.approx(row[14], abs=1e-3)
            assert (
                np.abs(same.landmarks.ravel() - row[4:14]).mean() < 0.04 * row[2]
            )  # ours is a mean of cells


def test_voice_embeddings_agree_with_sherpa_onnx(models):
    oracle = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(models / "campplus.onnx"))
    )
    for person in range(3):
        audio, stream = decode_audio(voice(person).file), oracle.create_stream()
        stream.accept_waveform(audio.rate, audio.samples)
        stream.input_finished()
        frames = filterbanks(audio)
        (ours,) = samples.components().models.get("voice_embedder")((frames - frames.mean(axis=0))[None])
        assert unit(ours) @ unit(np.array(oracle.compute(stream))) > 0.999


def test_a_graph_shaped_like_sface_runs_in_batches_of_one(tmp_path):
    """Other names, a batch fixed at 1, and weights listed among the inputs."""
    graph = onnx.parser.parse_model("""
        <ir_version: 3, opset_import: ["" : 11]>
        sface (float[1,3,112,112] data, float[1] scale) => (float[1,3] fc1) <float[1] scale = {2.0}> {
            pooled = ReduceMean <axes = [2, 3], keepdims = 0> (data)
            fc1 = Mul (pooled, scale)
        }""")
    onnx.save(graph, tmp_path / EMBEDDER.file)
    pixels = np.broadcast_to(np.arange(6, dtype=np.uint8).reshape(2, 1, 1, 3), (2, 112, 112, 3))
    assert InProcess(tmp_path, 1)(EMBEDDER)(pixels)[0].tolist() == [[0, 2, 4], [6, 8, 10]]
    assert InProcess(tmp_path, 1)(replace(EMBEDDER, pixels="bgr"))(pixels)[0][0].tolist() == [4, 2, 0]


@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>"])
def test_a_damaged_model_is_named(tmp_path, content):
    (tmp_path / EMBEDDER.file).write_bytes(content)
    with pytest.raises(NotConfigured, match=f"{EMBEDDER.file} is not the ONNX model"):
        InProcess(tmp_path, 1)(EMBEDDER)


WEIGHTS = b"weights" * 1000


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path == "/maker/network/resolve/main/model.onnx" else 404)
        for header in (("X-Repo-Commit", "0" * 40), ("ETag", '"1"'), ("Content-Length", len(WEIGHTS))):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)


def test_pull_keeps_only_a_file_with_the_pinned_digest(tmp_path, monkeypatch):
    spec = ModelSpec("model", "model.onnx", "maker/network", hashlib.sha256(WEIGHTS).hexdigest())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        with pytest.raises(NotConfigured, match="discarded"):
            pull(replace(spec, sha256="0" * 64), tmp_path)
        with pytest.raises(Unavailable, match="You can copy it into"):
            pull(replace(spec, repo="maker/gone"), tmp_path)
        assert list(tmp_path.iterdir()) == []
        assert pull(spec, tmp_path).read_bytes() == WEIGHTS
        hub.shutdown()
    assert pull(spec, tmp_path) == tmp_path / "model.onnx"
