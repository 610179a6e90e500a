"""Calls Biomux as its users do."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import grpc
import PIL.Image
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks import samples, services
from biomux.media.folders import read_folder
from biomux.media.images import decode_image
from biomux_client import CallError, Decision, EnrollOutcome, Interim, Outcome, captures
from tests import shared


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def biomux(*arguments, server=None, cwd=None, **variables):
    """Runs the command, as a CLI that shares the server's data folder."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BIOMUX_")}
    environment["BIOMUX_MODELS_DIR"] = str(shared.MODELS)
    if server:
        environment["BIOMUX_DATA_DIR"] = str(server.data_dir)
    done = subprocess.run(
        [sys.executable, "-m", "biomux", *map(str, arguments)],
        env=environment | {name: str(value) for name, value in variables.items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    return Printed(done.returncode, done.stdout, done.stderr)


def outcome(reply):
    """The outcome and the subject, or the reason code where there is one."""
    kind = Outcome if isinstance(reply, Decision) else EnrollOutcome
    name = kind.Name(reply.outcome).partition("OUTCOME_")[2]
    return " ".join(filter(None, [name, reply.subject or reply.reason_code]))


def decisions(events):
    return [outcome(event) for event in events if not isinstance(event, Interim)]


@contextmanager
def refused(code, reason):
    with pytest.raises(CallError) as caught:
        yield caught
    assert (caught.value.code.name, caught.value.reason) == (code, reason), caught.value


def metrics(server, name, **labels):
    """The values of the samples with this name and these labels."""
    found = services.metric_samples(server.metrics, name)
    return [each.value for each in found if labels.items() <= each.labels.items()]


def metric(server, name, **labels):
    """The value of the one sample with this name and these labels. A missing one is a failure."""
    (value,) = metrics(server, name, **labels)
    return value


def wait_for_metric(server, name, holds, **labels):
    """Until there is one such sample, and `holds` is true of its value."""
    eventually(lambda: [holds(value) for value in metrics(server, name, **labels)] == [True])


def health(server, service=""):
    with grpc.insecure_channel(server.address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    return reply.ServingStatus.Name(reply.status)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return result


@cache
def people(relative, at_least=2):
    """The files of each subject of a sample set who has enough of them."""
    return [
        files for files in read_folder(shared.captures(relative)).subjects.values() if len(files) >= at_least
    ]


def face(person, take=0):
    return captures.file("face", people("face/lfw", 3)[person][take])


def face_pixels(person, take=0):
    return decode_image(face(person, take).file).rgb


def calibrate_faces(data_dir, models_dir, scratch):
    """On a plain folder of strangers."""
    scratch.mkdir()
    for number, files in enumerate(people("face/lfw", 3)[100:200]):
        shutil.copyfile(files[0], scratch / f"{number}.jpg")
    printed = biomux(
        "calibrate", scratch, "--trait", "face", "--data-dir", data_dir, "--models-dir", models_dir
    )
    assert printed.status == 0, printed


def voice(person, take=0):
    """Takes 0 and -1 are from different sittings for most speakers."""
    return captures.file("voice", people("voice/librispeech", 8)[person][take])


def iris(person, take=0, position=""):
    return captures.file("iris", people("iris/casia-interval", 4)[person][take], position=position)


@cache
def drawn(person, take=0, position=""):
    """A synthetic iris, for tests that need no samples."""
    pixels = samples.components().extractor("iris").synthesize(person, take).grey
    return captures.file("iris", saved(pixels), position=position)


def saved(pixels, kind="PNG", **options):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()
