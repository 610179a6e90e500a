"""The MQTT topics, and what Home Assistant needs to discover them."""

import re
from dataclasses import dataclass
from typing import Any

ONLINE, OFFLINE = "online", "offline"
EVENT_TYPES = ("match", "departed_match", "no_match", "unusable", "spoof")


@dataclass(frozen=True)
class Topics:
    root: str
    site: str

    @property
    def agent(self) -> str:
        return f"{self.root}/{self.site}/availability"

    def of(self, source: str, leaf: str) -> str:
        return f"{self.root}/{self.site}/{source}/{leaf}"


def event_type(decision: dict[str, Any]) -> str:
    """So that an automation on `match` never opens a door after the person has gone."""
    outcome: str = decision["outcome"].lower()
    return "departed_match" if outcome == "match" and decision["departed"] else outcome


def _as_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", lambda found: f"_{ord(found[0]):x}", name)


def discovery(topics: Topics, prefix: str, source: str) -> dict[str, dict[str, Any]]:
    """By topic: a source is a device, with an event entity and a connectivity sensor."""
    node, thing, available = (
        f"biomux_{_as_id(topics.site)}",
        _as_id(source),
        topics.of(source, "availability"),
    )
    device = f"{node}_{thing}"
    shared = {
        "device": {"identifiers": [device], "name": source, "manufacturer": "Biomux"},
        "origin": {"name": "biomux-sensor"},
    }
    entities: dict[str, dict[str, Any]] = {
        "event": {
            "name": "Decision",
            "state_topic": topics.of(source, "decision"),
            "event_types": EVENT_TYPES,
            "availability": [{"topic": topics.agent}, {"topic": available}],
            "availability_mode": "all",
        },
        "binary_sensor": {
            "name": "Source",
            "state_topic": available,
            "payload_on": ONLINE,
            "payload_off": OFFLINE,
            "device_class": "connectivity",
            "entity_category": "diagnostic",
            "availability_topic": topics.agent,
        },
    }
    return {
        f"{prefix}/{kind}/{node}/{thing}/config": shared | entity | {"unique_id": f"{device}_{kind}"}
        for kind, entity in entities.items()
    }
