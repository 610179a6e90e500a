"""The sensor agent, against real MediaMTX and Mosquitto."""

import asyncio
import ctypes.util
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import soxr

from benchmarks import services
from benchmarks.sensors.cameras import PASSWORD, USER, HttpCamera, State
from benchmarks.sensors.doorway import Doorway
from benchmarks.sensors.receivers import SECRET, subscribed, webhook
from benchmarks.sensors.rig import running_agent
from benchmarks.suite import sensors
from biomux.media.audio import decode_audio
from biomux_client import Decision
from biomux_client.sensor import webhooks
from biomux_client.sensor.events import decision_event
from biomux_client.sensor.mqtt import Broker
from biomux_client.sensor.output import Output
from biomux_client.sensor.site import Site, Webhook
from tests.harness import eventually, voice
from tests.shared import captures, require

MATCH = Decision(id="one", source="door", outcome="OUTCOME_MATCH", subject="a", attributes={"name": "A"})


@pytest.fixture
def broker(tmp_path):
    require(services.tool("mosquitto"), "Mosquitto (run .ci/install-tools)")
    with services.mosquitto_server(tmp_path, services.free_port(), (USER, PASSWORD)) as running:
        yield running


def test_the_short_benchmark_keeps_every_promise(models):
    require(services.tool("mosquitto") and services.tool("mediamtx"), "the servers of .ci/install-tools")
    captures("face/lfw")
    figures = sensors.run("short")["short"]
    assert figures["wrong"] == []
    assert figures["healthy_visits_with_exactly_one_event"] == figures["healthy_visits"] == 24
    broken = ("events_from_stale_frames", "late_deliveries", "retained_decisions", "passwords_shown")
    assert {name: figures[name] for name in broken} == dict.fromkeys(broken, 0)


def test_each_cause_of_an_outage_is_told_once(server, gallery, tmp_path):
    def codes():
        lines = (tmp_path / "agent.log").read_text().splitlines()
        return [json.loads(line).get("reason_code", "up") for line in lines if line.endswith("}")]

    with HttpCamera(Doorway(320, 180), 10, snapshots=False) as camera:
        settings = f"""
            servers = "{server.address}"
            api_key = "{server.key}"
            sources.door = {{ url = "{camera.url}", gallery = "{gallery}", trait = "iris", frozen_seconds = 1 }}
        """
        with running_agent(tmp_path, settings) as agent:
            for count, state in enumerate((State.WELL, State.FROZEN, State.DEAD, State.WELL), 1):
                camera.state = state
                eventually(lambda count=count: len(codes()) >= count)
    assert codes() == ["up", "SOURCE_FROZEN", "SOURCE_LOST", "up"] and agent.process.returncode == 0


def test_output_that_nobody_reads_holds_up_neither_a_webhook_nor_the_stop(tmp_path):
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while os.write(full, bytes(4096)):
            pass
    os.set_blocking(full, True)
    with webhook() as hook:
        (tmp_path / "site.toml").write_text(f"""
            servers = "127.0.0.1:{services.free_port()}"
            api_key = "key"
            sources.door.url = "http://127.0.0.1:{services.free_port()}"
            webhooks = [{{ url = "{hook.url}", secret = "{SECRET}" }}]
        """)
        command = [sys.executable, "-m", "biomux_client.sensor", tmp_path / "site.toml"]
        agent = subprocess.Popen(command, stdout=full, stderr=full)
        try:
            eventually(lambda: hook.accepted)
            agent.terminate()
            assert agent.wait(30) == 0
        finally:
            agent.kill()
            os.close(unread)
            os.close(full)


def test_a_late_decision_is_logged_and_not_printed(tmp_path, caplog):
    late, prompt = (decision_event("site", MATCH, time.monotonic(), patience) for patience in (-1, 60))
    with (tmp_path / "printed").open("w") as file:
        output = Output(file)
        output.tell(late)
        output.tell(prompt)
        assert eventually((tmp_path / "printed").read_text) == f"{prompt.json}\n"
        output.close()
    assert "was not printed" in caplog.text


def told(receiver, events, until):
    async def run():
        task = asyncio.create_task((made := receiver()).run())
        for event in events:
            made.tell(event)
        await asyncio.to_thread(eventually, lambda: until(made))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(run())


@pytest.mark.parametrize(
    ("statuses", "patience", "attempts", "accepted"),
    [([503, 429], 60, 3, 1), ([500] * 20, 60, 8, 0), ([400], 60, 1, 0), ([307], 60, 1, 0), ([], -1, 0, 0)],
)
def test_a_webhook_is_retried_only_while_it_is_worth_it(
    monkeypatch, caplog, statuses, patience, attempts, accepted
):
    monkeypatch.setattr(webhooks, "pause_seconds", lambda _: 0)
    event = decision_event("site", MATCH, time.monotonic(), patience)
    with webhook(*statuses) as hook:
        told(
            lambda: webhooks.Poster(Webhook(url=hook.url, secret=SECRET)),
            [event],
            lambda made: not made._deliveries,
        )
    assert [each.event for each in hook.attempts] == [event.fields] * attempts and len(
        hook.accepted
    ) == accepted
    assert event.fields["attributes"] == {"name": "A"}
    assert ("was not delivered" in caplog.text) == (not accepted) and PASSWORD not in caplog.text


def test_a_broker_keeps_no_decision_for_a_subscriber_who_is_away(broker):
    def session(*options):
        command = [
            services.tool("mosquitto_sub"),
            "-h",
            "127.0.0.1",
            "-p",
            str(broker.port),
            "-u",
            USER,
            "-P",
            PASSWORD,
        ]
        command += ["-c", "-i", "door", "-q", "1", "-t", "biomux/#", "-v", *options]
        return subprocess.run(command, capture_output=True, text=True).stdout

    session("-E")
    url = f"mqtt://{USER}:{PASSWORD}@{broker.address}"
    site = Site(name="site", api_key="key", sources={"door": {"camera": 0}}, mqtt={"url": url})
    with subscribed(broker.port) as subscriber:

        class Prompt(Broker):
            async def _announce(self, client):
                await super()._announce(client)
                for patience in (-1, 1.9):
                    self.tell(decision_event("site", MATCH, time.monotonic(), patience))

        told(lambda: Prompt(site, site.mqtt), [], lambda _: subscriber.decisions)
    assert [each.event["event_type"] for each in subscriber.decisions] == ["match"]
    time.sleep(2.1)
    kept = session("-W", "1")
    assert "biomux/site/availability offline" in kept and "/decision" not in kept


@contextmanager
def playing(home, samples):
    """To ALSA's default microphone, through a pipe, so that it takes as long as it would to say."""
    os.mkfifo(pipe := home / "speech")
    device = f'type file; slave.pcm null; file /dev/null; infile "{pipe}"; format raw'
    (home / ".asoundrc").write_text(f"pcm.!default {{ {device} }}\n")
    over, end = threading.Event(), os.open(pipe, os.O_RDWR | os.O_NONBLOCK)

    def play():
        for chunk in np.array_split(np.tile(samples, 20), 20 * len(samples) // 4410):
            with suppress(BlockingIOError):
                os.write(end, chunk.tobytes())
            if over.wait(0.1):
                break
        os.close(end)

    threading.Thread(target=play).start()
    try:
        yield
    finally:
        over.set()


def test_a_microphone_is_heard_announced_and_missed(
    server, client, gallery, models, broker, tmp_path, monkeypatch
):
    require(ctypes.util.find_library("portaudio"), "PortAudio (run .ci/install-tools)")
    client.enroll("reader", voice(0), gallery=gallery)
    speech = (soxr.resample(decode_audio(voice(0, 1).file).samples, 16000, 44100) * 32767).astype("<i2")
    monkeypatch.setenv("HOME", str(tmp_path))
    settings = f"""
        name = "site"
        servers = "{server.address}"
        api_key = "{server.key}"
        mqtt.url = "mqtt://{USER}:{PASSWORD}@{broker.address}"
        sources.desk = {{ microphone = true, gallery = "{gallery}" }}
    """
    with (
        playing(tmp_path, speech),
        subscribed(broker.port) as subscriber,
        running_agent(tmp_path, settings) as agent,
    ):
        decision = eventually(lambda: subscriber.decisions)[0].event
        entity = json.loads(subscriber.latest["homeassistant/event/biomux_site/desk/config"])
        assert (decision["subject"], decision["source"]) == ("reader", "desk")
        assert entity["state_topic"] in subscriber.latest and decision["event_type"] in entity["event_types"]
        topics = [each["topic"] for each in entity["availability"]]
        assert [subscriber.latest[topic] for topic in topics] == ["online", "online"]
        agent.kill()
        eventually(lambda: subscriber.latest[topics[0]] == "offline")
