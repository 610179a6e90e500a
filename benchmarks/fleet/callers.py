"""A mixed load whose every reply is checked against a model of the gallery.

Each caller has people of its own, and sends a failed write again, under the same request id, until a replica
acknowledges it. So the model is exact whenever a question is asked.
"""

import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from benchmarks.services import wait_until
from biomux_client import CallError, Client, EnrollOutcome, Outcome
from biomux_client.v1.captures_pb2 import Capture

GALLERY = "faults"
RATE = 1e-6
"""Low enough that a false match can't be taken for a fault. Probes are the enrolled captures themselves."""
PAUSE_SECONDS = 0.05
MOST_SECONDS = 900
OUTAGES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")


@dataclass
class Tally:
    answered: list[None] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)

    @property
    def calls(self) -> int:
        return len(self.answered) + len(self.errors)

    def figures(self) -> dict[str, Any]:
        return {
            "lost_enrollments": len(self.lost),
            "wrong_answers": len(self.wrong),
            "answered": len(self.answered),
            "errors": dict(Counter(self.errors)),
        } | ({"wrong": self.wrong} if self.wrong else {})


class Caller:
    def __init__(self, clients: Sequence[Client], people: Sequence[Capture], seed: int) -> None:
        self.tally = Tally()
        self.enrolled: dict[int, str] = {}
        """The subject's id, by person. No id is used twice."""
        self._deleted: dict[int, str] = {}
        self._clients, self._people, self._draw = clients, people, random.Random(seed)

    def step(self) -> None:
        person = self._draw.randrange(len(self._people))
        if self._draw.random() < (0.25 if person in self.enrolled else 0.5):
            self.toggle(person)
        self._draw.choice([self.search, self.search, self.verify])(self._draw.choice(self._clients), person)

    def toggle(self, person: int) -> None:
        """Enrolls someone who is absent, or deletes someone who is enrolled."""
        options: dict[str, Any] = {"gallery": GALLERY, "request_id": uuid.uuid4().hex}
        if name := self.enrolled.pop(person, None):
            if self._insist(lambda client: client.delete_subject(name, **options)) == "SUBJECT_NOT_FOUND":
                self.tally.lost.add(name)
            self._deleted[person] = name
            return
        fresh = uuid.uuid4().hex
        reply = self._insist(lambda client: client.enroll(fresh, self._people[person], **options))
        if isinstance(reply, str) or reply.outcome != EnrollOutcome.ENROLL_OUTCOME_ENROLLED:
            self.tally.wrong.append(f"enrolling {fresh}: {reply}")
        else:
            self.enrolled[person] = fresh

    def search(self, client: Client, person: int) -> bool:
        """False in an outage."""
        ask = partial(client.identify, self._people[person], gallery=GALLERY, false_positive_rate=RATE)
        if (reply := self._try(ask)) is not _OUTAGE:
            name = self.enrolled.get(person)
            self._expect(reply, (Outcome.OUTCOME_MATCH, name) if name else (Outcome.OUTCOME_NO_MATCH, ""))
        return reply is not _OUTAGE

    def verify(self, client: Client, person: int) -> None:
        if name := self.enrolled.get(person) or self._deleted.get(person):
            reply = self._try(partial(client.verify, name, self._people[person], gallery=GALLERY))
            if reply is not _OUTAGE:
                self._expect(
                    reply, (Outcome.OUTCOME_MATCH, name) if person in self.enrolled else "SUBJECT_NOT_FOUND"
                )

    def wait_for_service(self) -> None:
        """Until an enrollment and a deletion have gone through, and every replica has answered after each."""
        for _ in range(2):
            self.toggle(0)
            for client in self._clients:
                wait_until(partial(self.search, client, 0), "a search to be answered")

    def audit(self) -> None:
        """Asks every replica about everyone."""
        for client in self._clients:
            listed = self._insist(lambda c: {each.id for each in c.list_subjects(gallery=GALLERY)}, client)
            self.tally.lost |= set(self.enrolled.values()) - set(listed)
            self.tally.wrong += [f"{name} is back" for name in self._deleted.values() if name in listed]
            for person in range(len(self._people)):
                wait_until(partial(self.search, client, person), "a search to be answered")

    def _expect(self, reply: Any, expected: object) -> None:
        if (given := reply if isinstance(reply, str) else (reply.outcome, reply.subject)) != expected:
            self.tally.wrong.append(f"{given} for {expected}")

    def _insist(self, call: Callable[[Client], Any], client: Client | None = None) -> Any:
        replies = []

        def answered() -> bool:
            replies.append(self._try(partial(call, client or self._draw.choice(self._clients))))
            return replies[-1] is not _OUTAGE

        wait_until(answered, "a call to be acknowledged")
        return replies[-1]

    def _try(self, call: Callable[[], Any]) -> Any:
        """The reply, or the reason of an error that is no outage."""
        try:
            reply = call()
        except CallError as error:
            if error.code.name in OUTAGES:
                self.tally.errors.append(error.reason)
                time.sleep(PAUSE_SECONDS)
                return _OUTAGE
            reply = error.reason
        self.tally.answered.append(None)
        return reply


_OUTAGE = object()


class Load:
    """The first caller stays out of the load, and tells when service is back."""

    def __init__(self, clients: Sequence[Client], people: Sequence[Capture], callers: int) -> None:
        clients[0].create_gallery(GALLERY, skip_liveness=True, skip_lockout=True)
        shares = [people[:1], *(people[1 + at :: callers] for at in range(callers))]
        self.callers = [Caller(clients, share, seed) for seed, share in enumerate(shares)]
        self.tally = Tally()
        for caller in self.callers:
            caller.tally = self.tally
        for caller, share in zip(self.callers, shares, strict=True):
            for person in range(0, len(share), 2):
                caller.toggle(person)

    @contextmanager
    def running(self, pause: float = 0) -> Iterator[Tally]:
        """Starts a new tally, and ends with an audit."""
        self.tally, over, deadline = Tally(), threading.Event(), time.monotonic() + MOST_SECONDS
        for caller in self.callers:
            caller.tally = self.tally

        def work(caller: Caller) -> None:
            while not over.wait(pause) and time.monotonic() < deadline:
                caller.step()

        with ThreadPoolExecutor(len(self.callers)) as pool:
            runs = [pool.submit(work, caller) for caller in self.callers[1:]]
            try:
                yield self.tally
            finally:
                over.set()
            for each in runs:
                each.result()
            list(pool.map(Caller.audit, self.callers))

    def let_pass(self, calls: int) -> None:
        goal = self.tally.calls + calls
        wait_until(lambda: self.tally.calls >= goal, "the load to go on")

    def wait_for_service(self) -> None:
        self.callers[0].wait_for_service()
