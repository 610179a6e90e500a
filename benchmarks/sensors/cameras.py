"""Network cameras that film a doorway as it happens, and fail as real ones do."""

import base64
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

import av
import cv2
import numpy as np

from benchmarks.sensors.doorway import Doorway
from biomux.sdk import Array

USER, PASSWORD = "guard", "hunter2"
DAMAGE_EVERY = 4
_ENCODERS = {
    "libx264": {"crf": "23"},
    "libx265": {"x265-params": "log-level=none:pools=none:frame-threads=1:repeat-headers=1"},
}


class State(Enum):
    WELL = auto()
    DEAD = auto()
    """Its connections are closed."""
    STALLED = auto()
    """They are open, and silent."""
    FROZEN = auto()
    """It encodes its last picture again and again."""
    CORRUPT = auto()


class Camera(ABC):
    """It runs within a `with` block."""

    url: str

    def __init__(self, doorway: Doorway, fps: int) -> None:
        self.doorway, self.fps, self.state = doorway, fps, State.WELL
        self._off = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._last = doorway.picture(0)
        self._random = np.random.default_rng(0)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._off.set()
        self._thread.join()

    @abstractmethod
    def _run(self) -> None: ...

    def _shots(self) -> Iterator[tuple[float, Array]]:
        """Each with its time, until the camera dies."""
        while not self._off.wait(-time.time() % (1 / self.fps)) and self.state is not State.DEAD:
            now = time.time()
            if self.state is not State.FROZEN:
                self._last = self.doorway.picture(now)
            if self.state is not State.STALLED:
                yield now, self._last

    def _as_sent(self, data: bytes) -> bytes:
        """Damage is noise over half of a packet."""
        if self.state is not State.CORRUPT or self._random.integers(DAMAGE_EVERY):
            return data
        start = int(self._random.integers(8, max(len(data) // 2, 9)))
        return data[:start] + self._random.bytes(len(data) // 2) + data[start + len(data) // 2 :]


class RtspCamera(Camera):
    """It publishes to MediaMTX, with a key frame every second. Set `tape` to a list to keep what it sends."""

    def __init__(self, doorway: Doorway, fps: int, encoder: str, address: str, path: str) -> None:
        super().__init__(doorway, fps)
        self.url, self._encoder = f"rtsp://{USER}:{PASSWORD}@{address}/{path}", encoder
        self.tape: list[tuple[float, bytes]] | None = None

    def _run(self) -> None:
        while not self._off.wait(0.2):
            if self.state is not State.DEAD:
                with suppress(av.FFmpegError):  # MediaMTX is away
                    self._publish()

    def _publish(self) -> None:
        with av.open(self.url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(self.fps), "threads": "1"}
            stream = output.add_stream(self._encoder, self.fps, options | _ENCODERS[self._encoder])
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = self.doorway.size
            start, last = time.time(), -1
            for now, pixels in self._shots():
                planes: Array = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts = last = max(round((now - start) * self.fps), last + 1)
                frame.time_base = Fraction(1, self.fps)
                for packet in stream.encode(frame):
                    packet.update(data := self._as_sent(bytes(packet)))
                    if self.tape is not None:
                        self.tape.append(
                            (now, (stream.codec_context.extradata or b"") * packet.is_keyframe + data)
                        )
                    output.mux(packet)


class HttpCamera(Camera):
    """It serves MJPEG or, with `snapshots`, one picture a request."""

    def __init__(self, doorway: Doorway, fps: int, *, snapshots: bool) -> None:
        super().__init__(doorway, fps)
        camera, self._snapshots = self, snapshots

        class Handler(QuietHandler):
            def do_GET(self) -> None:
                with suppress(OSError):
                    camera._answer(self)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        path = "snapshot.jpg" if snapshots else "video"
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self._server.server_port}/{path}?pwd={PASSWORD}"

    def _run(self) -> None:
        with serving(self._server):
            self._off.wait()

    def _answer(self, request: BaseHTTPRequestHandler) -> None:
        if self.state is State.DEAD:
            return
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if request.headers["Authorization"] != f"Basic {login}":
            request.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n')
            return
        request.wfile.write(b"HTTP/1.0 200 OK\r\n")
        if not self._snapshots:
            request.wfile.write(b"Content-Type: multipart/x-mixed-replace; boundary=shot\r\n\r\n--shot\r\n")
        for _, pixels in self._shots():
            file = self._as_sent(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
            request.wfile.write(b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(file) + file)
            if self._snapshots:
                return
            request.wfile.write(b"\r\n--shot\r\n")


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """A benchmark prints only its figures."""


@contextmanager
def serving(server: ThreadingHTTPServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
