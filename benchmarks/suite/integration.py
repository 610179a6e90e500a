"""What integrators' features cost: HTTP beside gRPC, events, and filters in a large gallery."""

import http.client
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import psutil
import urllib3

from benchmarks import face_load, samples
from benchmarks.embedded import embedded_in
from benchmarks.face_load import GALLERY
from benchmarks.speed import large_galleries
from biomux.api.guard import AdmittedCall
from biomux.security.api_keys import Principal
from biomux.security.audit import AuditLog
from biomux.security.permissions import RULES, Target
from biomux.security.quotas import Quota
from biomux.security.roles import Role
from biomux.serving.jobs import AUDIT_SECONDS
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux_client import Decision, Outcome, captures

SEARCHES = 300
LARGE = 100_000


def run(*parts: str) -> dict[str, Any]:
    measures = {"calls": _calls, "filters": _filters}
    return {name: measures[name]() for name in parts or measures}


def _calls() -> dict[str, Any]:
    probes = [each.data for each in face_load.pictures()[1][:SEARCHES]]
    with tempfile.TemporaryDirectory() as folder, _server(folder) as server, server.client() as client:
        face_load.enroll(server)
        client.update_gallery(GALLERY, skip_liveness=False)
        address, process = urlsplit(server.console or ""), psutil.Process(server.process.pid)

        def over_grpc(picture: bytes) -> Decision:
            return client.identify(captures.file("face", picture), gallery=GALLERY)

        with closing(http.client.HTTPConnection(address.netloc)) as link:
            ways: dict[str, Callable[[bytes], object]] = {
                "grpc": over_grpc,
                "http": partial(_over_http, link, server.key),
            }
            figures = {f"{name}_median_ms": _median_ms(call, probes) for name, call in ways.items()}
        before, start = sum(process.cpu_times()[:2]), time.monotonic()
        _median_ms(over_grpc, probes)
        call_ms = 1000 * (sum(process.cpu_times()[:2]) - before) / SEARCHES
        per_second = SEARCHES / (time.monotonic() - start)
        feed, delays = client.watch_events(source="timed", start_time={"seconds": int(time.time())}), []
        for picture in probes[:40]:
            client.identify(captures.file("face", picture), gallery=GALLERY, source="timed")
            made = next(feed).time.ToMicroseconds() / 1e6
            delays.append(time.time() - made)
        event_ms = _event_ms(Path(folder), round(per_second * AUDIT_SECONDS))
    return figures | {
        "identify_cpu_ms": call_ms,
        "event_cpu_ms": event_ms,
        "event_share": event_ms / call_ms,
        "event_delay_median_seconds": median(delays),
    }


def _over_http(link: http.client.HTTPConnection, key: str | None, picture: bytes) -> None:
    body, kind = urllib3.encode_multipart_formdata({"face": ("face.jpg", picture)})
    link.request(
        "POST",
        f"/v1/galleries/{GALLERY}:identify",
        body,
        {"Authorization": f"Bearer {key}", "Content-Type": kind},
    )
    if b"decision" not in (reply := link.getresponse().read()):
        raise RuntimeError(reply)


def _event_ms(data_dir: Path, batch: int) -> float:
    """The guard's and the audit log's work for one match, written in batches as large as the server's were."""
    settings, principal = Settings(data_dir=data_dir), Principal("door", Role.SENSOR)
    call = AdmittedCall(
        "Identify", "", principal, RULES["Identify"], Quota(settings, principal), "::1", Target(GALLERY)
    )
    with closing(Database(settings)) as database:
        log, start = AuditLog(database), time.thread_time()
        for number, each in enumerate(enrolled := face_load.pictures()[0], 1):
            log.note(call.decided_now(Decision(outcome=Outcome.OUTCOME_MATCH, subject=each.subject)))
            if number % max(batch, 1) == 0:
                log.flush()
        return 1000 * (time.thread_time() - start) / len(enrolled)


def _filters() -> dict[str, Any]:
    """Each filter takes one subject in so many."""
    probes = [each.data for each in face_load.pictures()[1][:50]]
    with tempfile.TemporaryDirectory() as folder:
        with embedded_in(folder) as embedded:
            donors = [each for _, each in large_galleries.extracted(samples.items("face", "lfw")[:600])]
            keys = (
                key
                for block in large_galleries.keys_like(large_galleries.keys_of(donors), LARGE)
                for key in block
            )
            large_galleries.fill(
                embedded.store, large_galleries.distractors(donors, keys), GALLERY, _attributes
            )
        with _server(folder) as server, server.client() as client:

            def search(where: dict[str, str], picture: bytes) -> None:
                client.identify(captures.file("face", picture), gallery=GALLERY, where=where)

            def listed(**filters: Any) -> float:
                return _median_ms(lambda _: list(client.list_subjects(gallery=GALLERY, **filters)), range(3))

            return {
                "unfiltered_ms": _median_ms(partial(search, {}), probes),
                "first_filter_ms": _median_ms(partial(search, {"of 2": "0"}), probes[:1]),
                **{
                    f"one_{name}_ms": _median_ms(partial(search, {name: "0"}), probes)
                    for name in _attributes(0)
                },
                "list_by_attribute_ms": listed(where={"of 2000": "7"}),
                "list_by_id_ms": listed(id_contains="NOBODY"),
            }


def _attributes(number: int) -> dict[str, str]:
    return {f"of {count}": str(number % count) for count in (2, 20, 250, 2000, LARGE)}


def _server(folder: str) -> AbstractContextManager[RunningServer]:
    return running_server(Path(folder), models_dir=samples.MODELS, plugins="face fusion", watch_seconds=3600)


def _median_ms(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    def seconds(each: Any) -> float:
        start = time.perf_counter()
        call(each)
        return time.perf_counter() - start

    return 1000 * median(map(seconds, inputs))
