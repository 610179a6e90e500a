"""Decisions as events: listed, and followed from a cursor."""

import asyncio
import json
import shutil
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

from biomux.security.audit import AuditLog
from biomux.security.audit_reader import AuditFilter
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings
from biomux.storage.sql.audit_events import Event, record
from biomux.storage.sql.database import Database
from biomux_client import AsyncClient, Capture, Outcome
from tests.admin_cli import LIGHT, cli, client_as, on_both
from tests.harness import drawn, eventually, refused
from tests.web import http

BLANK = Capture(trait="iris", file=b"x")


def ids(events):
    return [each.id for each in events]


def test_each_decision_is_one_event_that_the_filters_find(server, client, gallery):
    client.enroll("ada", drawn(1), gallery=gallery, attributes={"name": "Ada"})
    *_, streamed = client.stream_identify([drawn(1, 1)], gallery=gallery, source_name="gate")
    with client_as(server, "sensor", name=gallery) as sensor:
        made = [
            streamed,
            sensor.identify(drawn(1, 1), gallery=gallery, source="Tür"),
            sensor.identify(drawn(1, 1), gallery=gallery, source="Tür"),
            sensor.verify("ada", drawn(2), gallery=gallery),
            sensor.identify(BLANK, gallery=gallery),
        ]
    events = list(client.list_events(gallery=gallery, page_size=2))
    for name in ("id", "time", "source", "track", "outcome", "reason_code", "reason", "call_id"):
        assert [getattr(each, name) for each in events] == [getattr(each, name) for each in made]
    assert len(set(ids(made))) == len({each.track for each in made}) == 5
    assert [each.source for each in events] == ["gate", "Tür", "Tür", gallery, gallery]
    assert [(each.subject, dict(each.attributes)) for each in events] == [("ada", {"name": "Ada"})] * 4 + [
        ("", {})
    ]

    def found(**filters):
        return [
            ids(made).index(each.id) for each in client.list_events(gallery=gallery, page_size=2, **filters)
        ]

    third = made[2].time.ToDatetime(UTC)
    assert (found(start_time=third), found(end_time=third)) == ([2, 3, 4], [0, 1])
    assert (
        found(source="Tür"),
        found(subject="ada", outcome="no_match"),
        found(outcome=Outcome.OUTCOME_UNUSABLE),
    ) == ([1, 2], [3], [4])
    assert (found(newest_first=True), found(subject="nobody")) == ([4, 3, 2, 1, 0], [])
    printed = cli(
        server.data_dir, "events", "--gallery", gallery, "--since", "1h", "--outcome", "match", "--json"
    )
    assert [json.loads(line)["id"] for line in printed.out.splitlines()] == ids(made[:3])


def test_events_follow_keys_merges_and_erasure(server, client, gallery):
    client.create_gallery(second := uuid.uuid4().hex)
    for name in ("ada", "twin"):
        client.enroll(name, drawn(1), gallery=gallery, attributes={"name": "Ada"})
    claim = client.verify("twin", drawn(1, 1), gallery=gallery)
    match, stranger = (
        client.identify(drawn(person, 1), gallery=gallery, more_galleries=[second]) for person in (1, 2)
    )
    with client_as(server, "integrator", second) as tenant:
        assert [(each.id, each.gallery) for each in tenant.list_events()] == [
            (stranger.id, f"galleries/{second}")
        ]
        reversed_ = client.identify(drawn(2, 1), gallery=second, more_galleries=[gallery])
        client.delete_gallery(second)
        with refused("NOT_FOUND", "GALLERY_NOT_FOUND"):
            list(client.list_events(gallery=second))
        last = next(client.list_events(gallery=gallery, newest_first=True))
        assert (last.id, last.gallery) == (reversed_.id, f"galleries/{gallery}")
        client.create_gallery(second)
        assert list(tenant.list_events()) == []
    client.merge_subjects("ada", "twin", gallery=gallery)
    assert ids(client.list_events(gallery=gallery, subject="ada")) == [claim.id, match.id]
    client.delete_subject("ada", gallery=gallery)
    client.enroll("ada", drawn(3), gallery=gallery)
    assert [(each.subject, dict(each.attributes)) for each in client.list_events(gallery=gallery)] == [
        ("", {})
    ] * 4


def test_server_sent_events_resume_from_the_last_id(server, client, gallery):
    def sent(reply):
        lines = reply.iter_lines(chunk_size=None)
        while True:
            yield dict(line.decode().split(": ", 1) for line in iter(lines.__next__, b""))

    client.identify(BLANK, gallery=gallery)
    path = f"v1/events:watch?gallery=galleries/{gallery}"
    with http(server, "GET", path, stream=True) as reply:
        assert reply.headers["Content-Type"] == "text/event-stream"
        feed = sent(reply)
        assert list(next(feed)) == ["id"]
        live = client.identify(BLANK, gallery=gallery)
        last = next(feed)
        assert json.loads(last["data"])["id"] == live.id
    missed = client.identify(BLANK, gallery=gallery)
    with http(server, "GET", path, stream=True, headers={"Last-Event-ID": last["id"]}) as reply:
        assert next(json.loads(each["data"])["id"] for each in sent(reply) if "data" in each) == missed.id


def test_a_feed_from_two_busy_replicas_misses_and_repeats_nothing(replicas):
    with on_both(replicas) as (one, other, gallery), ThreadPoolExecutor(4) as pool:
        start, seen = datetime.now(), []
        made = pool.map(
            lambda number: (one, other)[number % 2].identify(BLANK, gallery=gallery).id, range(300)
        )
        for turn in range(6):
            cursor = seen[-1].cursor if seen else ""
            with closing(
                (one, other)[turn % 2].watch_events(gallery=gallery, start_time=start, cursor=cursor)
            ) as feed:
                seen += islice(feed, 50)
        assert sorted(ids(seen)) == sorted(made)


def test_a_slow_commit_on_postgres_is_not_passed_by(postgres_url, tmp_path):
    with closing(Database(Settings(database_url=postgres_url, data_dir=tmp_path))) as database:
        log = AuditLog(database)
        log.note(Event("fast", "Identify"))
        with database.writing() as connection:
            record(connection, [Event("slow", "Identify")])
            (fast := threading.Thread(target=log.flush)).start()
            time.sleep(0.5)
            assert log.reader.after(AuditFilter(), None, 10) == []
        fast.join()
        assert [row.actor for row in log.reader.after(AuditFilter(), None, 10)] == ["slow", "fast"]


def test_a_feed_outlasts_a_restart_and_a_restore_and_events_expire(tmp_path, caplog):
    data, saved = tmp_path / "data", tmp_path / "saved"
    with running_server(data, **LIGHT) as server, server.client() as client, server.client() as watcher:
        settings = LIGHT | {"port": server.address.rpartition(":")[2]}
        assert cli(data, "backup", saved).status == 0
        made = [client.identify(BLANK) for _ in range(5)]
        feed = watcher.watch_events(start_time=made[0].time.ToDatetime(UTC))
        assert ids(islice(feed, 5)) == ids(made)
        server.process.terminate()
        server.process.wait(8)  # the feed does not hold it up
        for path in data.glob("biomux.db*"):
            path.unlink()
        shutil.copy(saved / "biomux.db", data)
        with running_server(data, **settings) as server, server.client() as client:
            made = [client.identify(BLANK) for _ in range(8)]
            assert ids(islice(feed, 8)) == ids(made)
            assert caplog.text.count("broke off") == caplog.text.count("is back") == 1

            async def after(cursor):
                async with AsyncClient(server.address, server.key) as connected:
                    return await anext(connected.watch_events(cursor=cursor))

            assert asyncio.run(after(next(client.list_events()).cursor)).id == made[1].id
    with running_server(data, audit_days=1e-8, **LIGHT) as server, server.client() as client:
        eventually(lambda: list(client.list_events()) == [])
