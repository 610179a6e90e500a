"""A whole site on loopback: replicas, MediaMTX, Mosquitto, cameras, receivers and the agent."""

import itertools
import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks import samples, services
from benchmarks.sensors.cameras import PASSWORD, USER, Camera, HttpCamera, RtspCamera
from benchmarks.sensors.doorway import Doorway, Person
from benchmarks.sensors.receivers import SECRET, subscribed, webhook
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import running_server
from biomux_client import Client, EnrollOutcome, captures

GALLERY, SITE = "staff", "lobby"
STAFF, STRANGER_EVERY = 9, 4
CLEAR_MARGIN = 2.0


class Restartable:
    """A server that comes back on its port."""

    def __init__(self, stack: ExitStack, start: Callable[[int], AbstractContextManager[Any]]) -> None:
        self.port, self._start = services.free_port(), start
        self.address = f"127.0.0.1:{self.port}"
        self._stack = stack.enter_context(ExitStack())
        self.start()

    @property
    def is_running(self) -> bool:
        return self.running.process.poll() is None

    def start(self) -> None:
        self.running = self._stack.enter_context(self._start(self.port))

    def kill(self) -> None:
        services.Service(self.running.process, self.port).kill()
        self._stack.close()


@contextmanager
def running_agent(folder: Path, settings: str) -> Iterator[services.Service]:
    """Its port is that of its metrics, and `agent.log` has all that it printed."""
    port = services.free_port()
    (folder / "site.toml").write_text(f"metrics_port = {port}\n{settings}")
    arguments = [sys.executable, "-m", "biomux_client.sensor", folder / "site.toml"]
    ready, environment = (
        partial(services.is_listening, port),
        {"MALLOC_ARENA_MAX": "2"},
    )  # as in the systemd unit
    with services.running(arguments, port, folder / "agent.log", ready, environment) as agent:
        yield agent


class Rig:
    """`cameras` gives each kind's frame rate. Beside them, the agent has a source that never works."""

    def __init__(
        self,
        stack: ExitStack,
        cameras: Mapping[str, int],
        size: tuple[int, int],
        replicas: int,
        **source_settings: float,
    ) -> None:
        self.folder = folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = {"models_dir": samples.MODELS, "plugins": "face fusion", "watch_seconds": 3600}
        self.replicas = [
            Restartable(stack, lambda port: running_server(folder / "data", port=port, **settings))
            for _ in range(replicas)
        ]
        self.mediamtx = Restartable(stack, partial(services.mediamtx_server, folder, login=(USER, PASSWORD)))
        self.broker = Restartable(stack, partial(services.mosquitto_server, folder, login=(USER, PASSWORD)))
        self.subscriber = stack.enter_context(subscribed(self.broker.port))
        self.hook = stack.enter_context(webhook(503))
        with self.replicas[0].running.client() as client:
            self.visitors = itertools.cycle(_visitors(client, Doorway(*size)))
        self.cameras = {
            kind: stack.enter_context(self._camera(kind, Doorway(*size), fps))
            for kind, fps in cameras.items()
        }
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        urls = {kind: camera.url for kind, camera in self.cameras.items()}
        urls["broken"] = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}/none"
        self.agent = stack.enter_context(running_agent(folder, self._settings(urls, source_settings)))
        self.metrics_page = f"http://{self.agent.address}/metrics"
        services.wait_until(self.all_up, "the sources to come up")

    def metric(self, name: str) -> dict[str, float]:
        """By camera."""
        found = services.metric_samples(self.metrics_page, f"biomux_sensor_{name}")
        return {
            kind: sum(each.value for each in found if each.labels["source"] == kind) for kind in self.cameras
        }

    def all_up(self) -> bool:
        topics = [
            f"biomux/{SITE}/availability",
            *(f"biomux/{SITE}/{kind}/availability" for kind in self.cameras),
        ]
        return all(self.subscriber.latest.get(topic) == "online" for topic in topics)

    def printed(self) -> str:
        return (self.folder / "agent.log").read_text()

    def _camera(self, kind: str, doorway: Doorway, fps: int) -> Camera:
        if kind in ("mjpeg", "snapshots"):
            return HttpCamera(doorway, fps, snapshots=kind == "snapshots")
        return RtspCamera(doorway, fps, kind.replace("h", "libx"), self.mediamtx.address, kind)

    def _settings(self, urls: Mapping[str, str], shared: Mapping[str, float]) -> str:
        create = [
            "keys",
            "create",
            SITE,
            "--role=sensor",
            f"--gallery={GALLERY}",
            f"--data-dir={self.folder}/data",
        ]
        key = subprocess.check_output(
            [sys.executable, "-m", "biomux", *create], text=True, stderr=subprocess.DEVNULL
        )
        tables: dict[str, dict[str, object]] = {
            "": {"name": SITE, "servers": [each.address for each in self.replicas], "api_key": key.strip()},
            "[mqtt]": {"url": f"mqtt://{USER}:{PASSWORD}@{self.broker.address}"},
            "[[webhooks]]": {"url": self.hook.url, "secret": SECRET},
        }
        tables |= {
            f"[sources.{name}]": {"url": url, "gallery": GALLERY, **shared} for name, url in urls.items()
        }
        return "".join(
            f"{head}\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in table.items())
            for head, table in tables.items()
        )


def _visitors(client: Client, doorway: Doorway) -> Sequence[Person]:
    """Staff come with another photograph than the enrolled one. Only those who match clearly are used, so that a
    wrong event is the stream's fault and not the matcher's. Liveness is off, as they are photographs.
    """
    client.create_gallery(GALLERY, skip_liveness=True)
    visitors: list[Person] = []
    for number, files in enumerate(read_folder(samples.DATA / "face" / "lfw").subjects.values()):
        if (
            len(visitors) >= STAFF and len(visitors) % STRANGER_EVERY == 1
        ):  # so that each camera gets its strangers
            break
        if not files[1:]:
            continue
        subject = f"staff-{number}" if (len(visitors) + 1) % STRANGER_EVERY else ""
        person = Person(
            subject, np.asarray(cv2.imread(str(files[1])))[25:225, 50:200]
        )  # without the bystanders
        if subject:
            enrolled = client.enroll(subject, captures.file("face", files[0]), gallery=GALLERY)
            if enrolled.outcome != EnrollOutcome.ENROLL_OUTCOME_ENROLLED:
                continue
        seen = client.identify(captures.frame("face", doorway.posed(person, 2, 2), "bgr"), gallery=GALLERY)
        if (
            seen.HasField("score")
            and seen.subject == subject
            and abs(seen.score - seen.threshold) > CLEAR_MARGIN * bool(subject)
        ):
            visitors.append(person)
    return visitors
