"""Those whom the agent tells: a webhook that often fails, and an MQTT subscriber."""

import base64
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer
from typing import Any, NamedTuple

import standardwebhooks
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from benchmarks.sensors.cameras import PASSWORD, USER, QuietHandler, serving
from benchmarks.services import wait_until

SECRET = "whsec_" + base64.b64encode(b"only for benchmarks and tests").decode()


class Heard(NamedTuple):
    time: float
    event: dict[str, Any]


@dataclass
class Hook:
    url: str = ""
    statuses: list[int] = field(default_factory=list)
    """The answers to an event's first attempts. Later ones get 204."""
    attempts: list[Heard] = field(default_factory=list)
    accepted: list[Heard] = field(default_factory=list)


@contextmanager
def webhook(*statuses: int) -> Iterator[Hook]:
    """It hears only what is rightly signed."""
    hook = Hook(statuses=list(statuses))

    class Handler(QuietHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            heard = Heard(time.time(), standardwebhooks.Webhook(SECRET).verify(body, dict(self.headers)))
            before = sum(each.event["id"] == self.headers["webhook-id"] for each in hook.attempts)
            hook.attempts.append(heard)
            if before >= len(hook.statuses):
                hook.accepted.append(heard)
            self.send_response([*hook.statuses[before:], 204][0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    hook.url = f"http://127.0.0.1:{server.server_port}/hook?token={PASSWORD}"
    with serving(server):
        yield hook


@dataclass
class Subscriber:
    decisions: list[Heard] = field(default_factory=list)
    latest: dict[str, str] = field(default_factory=dict)
    """By topic."""
    retained: set[str] = field(default_factory=set)
    """The topics on which anything was published to be retained."""


@contextmanager
def subscribed(port: int) -> Iterator[Subscriber]:
    """To every topic, and again whenever the broker is back."""
    subscriber, client = (
        Subscriber(),
        Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5),
    )

    def hear(_client: Client, _data: object, message: MQTTMessage) -> None:
        subscriber.latest[message.topic] = message.payload.decode()
        if message.retain:
            subscriber.retained.add(message.topic)
        if message.topic.endswith("/decision"):
            subscriber.decisions.append(Heard(time.time(), json.loads(message.payload)))

    def subscribe(*_: object) -> None:
        client.subscribe("#", options=SubscribeOptions(1, retainAsPublished=True))

    client.on_message, client.on_connect = hear, subscribe
    listening = threading.Event()
    client.on_subscribe = lambda *_: listening.set()
    client.username_pw_set(USER, PASSWORD)
    client.reconnect_delay_set(1, 1)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        wait_until(listening.is_set, "the subscription")
        yield subscriber
    finally:
        client.disconnect()
        client.loop_stop()
