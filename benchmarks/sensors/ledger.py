"""Holds the events that were heard against the visits that were made."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from benchmarks.sensors.cameras import PASSWORD
from benchmarks.sensors.doorway import Visit
from benchmarks.sensors.receivers import Heard
from benchmarks.sensors.rig import Rig
from biomux_client.sensor.watch import STALE_SECONDS

DELAY_SECONDS = 1.0
"""How much later than the camera the agent may date a picture, as it can't know the quickest one's delay."""
DELIVERY_SECONDS = 5.0


def moment(event: dict[str, Any], name: str) -> float:
    return datetime.fromisoformat(event[name]).timestamp()


def events_of(rig: Rig, source: str, visit: Visit) -> list[Heard]:
    """As the webhook first heard them. A picture may show the next visitor only once they have started."""
    visits = rig.cameras[source].doorway.visits
    end = min([visit.end + DELAY_SECONDS, *(each.start for each in visits if each.start > visit.start)])
    return [
        heard
        for heard in _once_each(rig.hook.attempts)
        if heard.event["source"] == source and visit.start <= moment(heard.event, "capture_time") < end
    ]


def figures(rig: Rig) -> dict[str, Any]:
    """A second event for a visit during a fault comes from a stale frame, unless it is a refusal of a damaged one."""
    counts, wrong, placed = Counter[str](), list[str](), set[str]()
    on_mqtt = Counter(heard.event["id"] for heard in rig.subscriber.decisions)
    accepted = Counter(heard.event["id"] for heard in rig.hook.accepted)
    for source, camera in rig.cameras.items():
        for number, visit in enumerate(camera.doorway.visits):
            events = [heard.event for heard in events_of(rig, source, visit)]
            placed |= {event["id"] for event in events}
            got = [(event["outcome"], event["subject"]) for event in events]
            owed = [("MATCH" if visit.person.subject else "NO_MATCH", visit.person.subject)]
            if visit.healthy:
                right = got == owed and on_mqtt[events[0]["id"]] == accepted[events[0]["id"]] == 1
                counts.update(healthy_visits=1, healthy_visits_with_exactly_one_event=right)
            else:
                if visit.damaged and got[1:]:
                    matches = [each for each in got if each[1]] or got[:1]
                    counts.update(extra_refusals_of_damaged_frames=len(got) - len(matches))
                    got = matches
                right = len(got) <= 1 and all(subject in ("", visit.person.subject) for _, subject in got)
                counts.update(visits_during_faults=1, events_from_stale_frames=len(got[1:]))
            if not right:
                calls = {event["call_id"] for event in events}
                wrong.append(f"{source}, visit {number}: {got} for {owed}, in {len(calls)} streams")
    for _, event in _once_each(rig.hook.attempts):
        old = moment(event, "time") - moment(event, "capture_time") > STALE_SECONDS
        counts.update(events_from_stale_frames=old or event["id"] not in placed)
    deliveries = [each for each in (*rig.hook.attempts, *rig.subscriber.decisions) if "outcome" in each.event]
    late = [
        each
        for each in deliveries
        if each.time - moment(each.event, "time") > DELIVERY_SECONDS + DELAY_SECONDS
    ]
    said = rig.printed() + repr(rig.hook.attempts) + repr(rig.subscriber.latest)
    return dict(counts) | {
        "late_deliveries": len(late),
        "retained_decisions": sum(topic.endswith("/decision") for topic in rig.subscriber.retained),
        "passwords_shown": said.count(PASSWORD),
        "wrong": wrong[:20],
    }


def _once_each(attempts: Sequence[Heard]) -> list[Heard]:
    return list(
        {each.event["id"]: each for each in attempts[::-1] if each.event["type"] == "decision"}.values()
    )
