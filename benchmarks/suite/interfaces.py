"""Every trait and recipe through every interface as the job grows, start-up times, and bulk import.

Parts: traits and recipes by name, "subjects", "start-up" and "import".
A growth is the cost of ten times the job over ten times the cost of the job: at most 1 if it is linear.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import grpc
import psutil

from benchmarks import face_load, samples
from benchmarks.embedded import embedded_in
from benchmarks.peers.deepface_client import running_deepface
from benchmarks.speed import large_galleries
from benchmarks.speed.enlarging import enlarged
from benchmarks.speed.jobs import Interfaces, Take, as_captures, biomux, cost, split
from benchmarks.speed.meters import cpu_seconds
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import running_server
from biomux.settings import CORES, Settings
from biomux.training.recipe_files import read_recipe, recipe_files

SUBJECTS = (10_000, 100_000)
MEMORY_NOISE_MB = 16
"""The allocator keeps this much from job to job, so a smaller rise says nothing."""
PEER_IMPORTS = 150
SERVER_LIBRARIES = {"av", "cv2", "numba", "numpy", "onnxruntime", "scipy", "sqlalchemy", "torch"}
SETS = {trait: names[0] for trait, names in samples.SETS.items()}
TRAINING_SETS = SETS | {"face": "vidtimit", "fingerprint": "uareu"}


def run(*parts: str) -> dict[str, Any]:
    others = {"subjects": _subjects, "start-up": _start_up, "import": _bulk_import}
    names = parts or (*SETS, *recipe_files(samples.components().plugins), *others)
    figures: dict[str, Any] = {}
    if systems := [name for name in names if name not in others]:
        with _serving() as door:
            figures = {name: _system(door, name) for name in systems}
    for name in (name for name in names if name in others):
        figures |= others[name]()
    growths = {
        f"worst_{key}": max(_values(figures, key), default=None) for key in ("time_growth", "memory_growth")
    }
    return growths | figures


def _values(figures: dict[str, Any], key: str) -> Iterator[float]:
    for name, value in figures.items():
        yield from _values(value, key) if isinstance(value, dict) else [value] * (name == key)


@contextmanager
def _serving(prepare: Callable[[str], None] = lambda _: None, workers: int = 1) -> Iterator[Interfaces]:
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder)
        with (
            running_server(
                Path(folder), models_dir=samples.MODELS, workers=workers, watch_seconds=3600
            ) as server,
            server.client() as client,
        ):
            yield Interfaces(server, client, large_galleries.GALLERY)


def _growth(small: dict[str, Any], large: dict[str, Any]) -> dict[str, Any]:
    return {
        "cpu_ms": [round(each["cpu_ms"], 1) for each in (small, large)],
        "server_extra_mb": [round(each["server_extra_mb"]) for each in (small, large)],
        "results": [each["result"] for each in (small, large)],
        "time_growth": large["cpu_ms"] / (10 * small["cpu_ms"]),
        "memory_growth": large["server_extra_mb"] / (10 * max(small["server_extra_mb"], MEMORY_NOISE_MB)),
    }


@cache
def _files(slot: str) -> list[Path]:
    """Of the last subject who has several. A quick bundle trains on the first subjects."""
    trait = split(slot)[0]
    subjects = read_folder(samples.DATA / trait / SETS[trait]).subjects
    return list([files for files in subjects.values() if len(files) > 2][-1])


def _system(door: Interfaces, name: str) -> dict[str, Any]:
    folder = door.server.data_dir
    traits, bundle = ([name], "") if name in SETS else _trained(name, folder)
    door = Interfaces(door.server, door.client, name, bundle)
    reference = {trait: _files(trait)[0] for trait in traits}
    door.client.enroll("someone", *as_captures([reference]), gallery=door.new_gallery(name))
    probes = zip(*(cycle(_files(trait)[1:]) for trait in traits), strict=True)
    takes: list[Take] = [dict(zip(traits, files, strict=True)) for files in islice(probes, 10)]
    sized = {
        share: [{trait: enlarged(trait, path, share, folder) for trait, path in takes[0].items()}]
        for share in (0.1, 1)
    }
    door.unary(takes[:1])  # loads the bundle
    ways: dict[str, Callable[[Any], str]] = {
        "unary": door.unary,
        "stream": door.stream,
        "cli": door.cli,
        "import": door.bulk_import,
    }
    jobs = {
        "1 and 10 captures": (takes[:1], takes),
        "a tenth and all of a large capture": tuple(sized.values()),
    }
    return {
        job: {
            way: _growth(*(cost(door.server, partial(send, each)) for each in sizes))
            for way, send in ways.items()
        }
        for job, sizes in jobs.items()
    }


def _trained(name: str, folder: Path) -> tuple[list[str], str]:
    """A recipe's traits, and a quick bundle."""
    traits = list(read_recipe(samples.components().plugins, name).traits)
    data = [
        f"--data={slot}={samples.DATA / trait / TRAINING_SETS[trait]}"
        for slot in traits
        for trait in split(slot)[:1]
    ]
    landmarks = samples.DATA / "face" / "landmarks.csv"
    biomux("train", name, *data, "--landmarks", landmarks, "--quick", "--out", folder / name, data_dir=folder)
    return traits, str(folder / name)


def _subjects() -> dict[str, Any]:
    found = [sample for _, sample in large_galleries.extracted(samples.items("face", "lfw")[:600])]
    take = [{"face": _files("face")[0]}]

    def measure(count: int) -> dict[str, dict[str, Any]]:
        def fill(folder: str) -> None:
            keys = chain.from_iterable(large_galleries.keys_like(large_galleries.keys_of(found), count))
            with embedded_in(folder) as embedded:
                large_galleries.fill(embedded.store, large_galleries.distractors(found, keys))

        with _serving(fill) as door:
            pid, gallery, names = door.server.process.pid, door.gallery, map(str, range(10**6))
            started = {
                "cpu_ms": 1000 * cpu_seconds(pid),
                "server_extra_mb": psutil.Process(pid).memory_info().rss / 2**20,
                "result": "ready",
            }
            jobs: dict[str, Callable[[], object]] = {
                "list": lambda: len(
                    biomux("list", "--gallery", gallery, data_dir=door.server.data_dir)["subjects"]
                ),
                "enroll": lambda: (
                    door.client.enroll(next(names), *as_captures(take), gallery=gallery).reason_code
                    or "ENROLLED"
                ),
                **{way.__name__: partial(way, take) for way in (door.unary, door.stream, door.cli)},
            }
            return {"start": started, **{name: cost(door.server, job) for name, job in jobs.items()}}

    small, large = map(measure, SUBJECTS)
    return {"10,000 and 100,000 subjects": {name: _growth(small[name], large[name]) for name in small}}


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """By the wall clock, and in the CPU time of all our processes."""
    start, cpu = time.monotonic(), cpu_seconds(os.getpid())
    work()
    return time.monotonic() - start, cpu_seconds(os.getpid()) - cpu


def _start_up() -> dict[str, Any]:
    start = time.monotonic()
    with _serving() as door:
        server = {"seconds": time.monotonic() - start, "cpu_seconds": cpu_seconds(door.server.process.pid)}
        arguments = ["identify", "--face", str(_files("face")[0]), "--data-dir", str(door.server.data_dir)]
        runs = [_seconds(partial(biomux, "list", data_dir=door.server.data_dir)) for _ in range(7)]
        traced = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "biomux", *arguments], capture_output=True, text=True
        )
    loaded = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    return {
        "server_start": server,
        "cli_start": dict(zip(server, map(median, zip(*runs, strict=True)), strict=True)),
        "server_libraries_loaded_by_identify": sorted(loaded & SERVER_LIBRARIES),
    }


def _bulk_import() -> dict[str, Any]:
    """LFW's first pictures. Ours is the whole command; DeepFace is warm, at its best number of workers."""
    pictures = face_load.pictures()[0]
    with _serving(workers=Settings().workers) as door:
        folder = door.server.data_dir
        for picture in pictures:
            (folder / "people" / picture.subject).mkdir(parents=True)
            (folder / "people" / picture.subject / "1.jpg").write_bytes(picture.data)
        arguments = ["import", folder / "people", "--trait", "face", "--gallery", door.new_gallery("lfw")]
        seconds, cpu = _seconds(partial(biomux, *arguments, data_dir=folder))
        enrolled = door.client.get_gallery("lfw").subject_count
    peer = {workers: _peer_import(pictures[:PEER_IMPORTS], workers) for workers in (1, CORES)}
    return {
        "import_ratio": enrolled / seconds / max(rate for rate, _ in peer.values()),
        "import_ratio_by_cpu_time": enrolled / cpu / max(rate for _, rate in peer.values()),
        "imports_a_second": enrolled / seconds,
        "deepface_imports_a_second_by_workers": {workers: rate for workers, (rate, _) in peer.items()},
    }


def _peer_import(pictures: list[face_load.Picture], workers: int) -> tuple[float, float]:
    """Enrollments a second, and a second of CPU time."""
    enrolled: list[str] = []
    with (
        tempfile.TemporaryDirectory() as home,
        running_deepface(Path(home), workers) as peer,
        ThreadPoolExecutor(2 * workers) as pool,
    ):

        def enroll(picture: face_load.Picture) -> None:
            with suppress(grpc.RpcError):  # it finds no face in a few
                peer.enroll(*picture)
                enrolled.append(picture.subject)

        peer.enroll(*pictures[0])
        seconds, cpu = _seconds(lambda: list(pool.map(enroll, pictures[1:])))
    return len(enrolled) / seconds, len(enrolled) / cpu
