"""A mixed load whose every reply is checked against a model of the gallery.

Each caller has people of its own, and sends a failed write again, under the same request id, until a replica
acknowledges it. So the model is exact whenever a question is asked.
"""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

from benchmarks.fleet.people import RATE, Person
from benchmarks.fleet.tally import Rules, Tally, match
from benchmarks.services import wait_until
from biomux_client import CallError, Client, EnrollOutcome
from biomux_client.v1.captures_pb2 import Capture

GALLERY = "faults"
PAUSE_SECONDS = 0.05
MOST_SECONDS = 900
OUTAGES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")
NOT_FOUND = "SUBJECT_NOT_FOUND"
_OUTAGE = object()


class Enrolled(NamedTuple):
    name: str
    """No id is used twice."""
    templates: int = 1


Model = dict[int, Enrolled]
"""By person."""


class Caller:
    def __init__(self, clients: Sequence[Client], people: Sequence[Person], seed: int, rules: Rules) -> None:
        self.people = people
        self.enrolled: Model = {}
        self.restoring: Model | None = None
        """While a restore may or may not have taken effect, it writes nothing and accepts either model."""
        self.turn = threading.RLock()
        self._former: dict[int, str] = {}
        self._clients, self._rules, self._draw = clients, rules, random.Random(seed)
        self._prefix = f"{seed}-"

    def step(self) -> None:
        person, chance = self._draw.randrange(len(self.people)), self._draw.random()
        held = self.enrolled.get(person)
        if self.restoring is None:
            if chance < (0.25 if held else 0.5):
                self.toggle(person)
            elif held and held.templates == 1 and chance < 0.45:
                self.merge(person)
        self._draw.choice([self.search, self.search, self.verify])(self._draw.choice(self._clients), person)

    def toggle(self, person: int, client: Client | None = None) -> None:
        """Enrolls someone who is absent, or deletes someone who is enrolled."""
        if held := self.enrolled.pop(person, None):
            if refusal := self._write("delete_subject", held.name, client=client):
                self._note_refusal(held.name, refusal)
            self._former[person] = held.name
        elif name := self._enroll(self.people[person].enrolled, client):
            self.enrolled[person] = Enrolled(name)

    def merge(self, person: int) -> None:
        """Enrolls them again under a second id. Either id may be the one that stays."""
        first, duplicate, _ = self.people[person]
        if name := self._enroll(duplicate):
            kept, gone = self._draw.sample([self.enrolled[person].name, name], 2)
            if refusal := self._write("merge_subjects", kept, gone):
                self._note_refusal(kept, refusal)
            self.enrolled[person], self._former[person] = Enrolled(kept, 1 + (duplicate != first)), gone

    def rewind(self) -> None:
        """The restore has taken effect."""
        assert self.restoring is not None
        self._former |= {person: held.name for person, held in self.enrolled.items()}
        self.enrolled, self.restoring = self.restoring, None

    def ask(self, client: Client, person: int) -> Any:
        """Unchecked, and however long an outage lasts."""
        return self._insist(partial(self._identify, person), client)

    def search(self, client: Client, person: int) -> bool:
        """False in an outage."""
        nobody = self._rules.nobody
        if (reply := self._try(partial(self._identify, person), client)) is not _OUTAGE:
            nobody |= self._rules.nobody  # they may have changed meanwhile
            right = [{match(name)} if name else nobody for name in self._names(person)]
            self._rules.tally.expect(reply, set().union(*right))
        return reply is not _OUTAGE

    def verify(self, client: Client, person: int) -> None:
        """Under their id, or under one that they no longer have."""
        names = self._names(person)
        if claims := [name for name in (*names, self._former.get(person)) if name]:
            claim, probe = self._draw.choice(claims), self.people[person].probe
            if (reply := self._try(lambda c: c.verify(claim, probe, gallery=GALLERY), client)) is not _OUTAGE:
                self._rules.tally.expect(
                    reply, {match(name) if name == claim else NOT_FOUND for name in names}
                )

    def wait_for_service(self, clients: Sequence[Client] = ()) -> None:
        """Until an enrollment and a deletion have gone through, and every replica has answered after each."""
        for _ in range(2):
            self.toggle(0, self._draw.choice(clients) if clients else None)
            for client in clients or self._clients:
                wait_until(partial(self.search, client, 0), "a search to be answered")

    def audit(self) -> None:
        """Asks every replica about everyone."""
        tally = self._rules.tally
        for client in self._clients:
            reply = self._insist(lambda c: list(c.list_subjects(gallery=GALLERY)), client)
            if isinstance(reply, str):
                tally.wrong.append(f"{reply} for the list of subjects")
                continue
            listed, own = {each.id: len(each.templates) for each in reply}, dict(self.enrolled.values())
            tally.lost |= {name for name, templates in own.items() if listed.get(name, 0) < templates}
            tally.wrong += [f"{n} is back" for n in listed.keys() - own.keys() if n.startswith(self._prefix)]
            for person in range(len(self.people)):
                wait_until(partial(self.search, client, person), "a search to be answered")

    def _names(self, person: int) -> list[str]:
        """The id that they have in each model that may hold, or nothing."""
        models = [self.enrolled] if self.restoring is None else [self.enrolled, self.restoring]
        return [model[person].name if person in model else "" for model in models]

    def _identify(self, person: int, client: Client) -> Any:
        return client.identify(self.people[person].probe, gallery=GALLERY, false_positive_rate=RATE)

    def _enroll(self, picture: Capture, client: Client | None = None) -> str | None:
        name = self._prefix + uuid.uuid4().hex
        if refusal := self._write("enroll", name, picture, client=client):
            self._note_refusal(name, refusal)
        return None if refusal else name

    def _write(self, method: str, *arguments: object, client: Client | None = None) -> str:
        """Why it was refused, or nothing."""
        options = {"gallery": GALLERY, "request_id": uuid.uuid4().hex}
        reply = self._insist(lambda c: getattr(c, method)(*arguments, **options), client)
        self._rules.tally.writes.append(method)
        if isinstance(reply, str):
            return reply
        refused = method == "enroll" and reply.outcome != EnrollOutcome.ENROLL_OUTCOME_ENROLLED
        return str(reply) if refused else ""

    def _note_refusal(self, name: str, refusal: str) -> None:
        if refusal == NOT_FOUND:
            self._rules.tally.lost.add(name)
        else:
            self._rules.tally.wrong.append(f"{refusal} for a write to {name}")

    def _insist(self, call: Callable[[Client], Any], client: Client | None = None) -> Any:
        replies = []

        def answered() -> bool:
            replies.append(self._try(call, client or self._draw.choice(self._clients)))
            return replies[-1] is not _OUTAGE

        wait_until(answered, "a call to be acknowledged")
        return replies[-1]

    def _try(self, call: Callable[[Client], Any], client: Client) -> Any:
        """The reply, or the reason of an error that is no outage."""
        start, refusals = time.perf_counter(), self._rules.refusals
        try:
            reply = call(client)
        except CallError as error:
            if error.code.name in OUTAGES or error.reason in refusals | self._rules.refusals:
                self._rules.tally.errors.append((client.address, error.reason))
                time.sleep(PAUSE_SECONDS)
                return _OUTAGE
            reply = error.reason
        self._rules.tally.answered.append(time.perf_counter() - start)
        return reply


class Load:
    """The `watcher` stays out of the load, and tells when service is back. A lone picture is its own probe."""

    def __init__(self, clients: Sequence[Client], people: Sequence[Person | Capture], callers: int) -> None:
        clients[0].create_gallery(GALLERY, skip_liveness=True, skip_lockout=True)
        self.rules, self.callers, self._clients = Rules(), list[Caller](), clients
        self._unpaused = threading.Event()
        self._unpaused.set()
        whole = [each if isinstance(each, Person) else Person(each, each, each) for each in people]
        self.watcher = self.add_caller(whole[:1])
        self.workers = [self.add_caller(whole[1 + at :: callers]) for at in range(callers)]

    @property
    def tally(self) -> Tally:
        return self.rules.tally

    def add_caller(self, people: Sequence[Person]) -> Caller:
        """Enrolls every other one of its people. It is audited with the rest."""
        self.callers.append(caller := Caller(self._clients, people, len(self.callers), self.rules))
        for person in range(0, len(people), 2):
            caller.toggle(person)
        return caller

    @contextmanager
    def running(self, pause: float = 0) -> Iterator[Tally]:
        """Ends with an audit, after which a new tally starts."""
        over, deadline = threading.Event(), time.monotonic() + MOST_SECONDS

        def work(caller: Caller) -> None:
            while not over.wait(pause) and time.monotonic() < deadline:
                if self._unpaused.wait(PAUSE_SECONDS):
                    with caller.turn:
                        caller.step()

        with ThreadPoolExecutor(len(self.callers)) as pool:
            runs = [pool.submit(work, caller) for caller in self.workers]
            try:
                yield self.tally
            finally:
                over.set()
            for each in runs:
                each.result()
        self.audit()
        self.rules.tally = Tally()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No caller is in the middle of a step. One thread may nest it."""
        with ExitStack() as stack:
            if self._unpaused.is_set():
                self._unpaused.clear()
                stack.callback(self._unpaused.set)
            for caller in self.workers:
                stack.enter_context(caller.turn)
            yield

    def audit(self) -> None:
        """Only while the load is paused or over."""
        with ThreadPoolExecutor(len(self.callers)) as pool:
            list(pool.map(Caller.audit, self.callers))

    def let_pass(self, calls: int) -> None:
        goal = self.tally.calls + calls
        wait_until(lambda: self.tally.calls >= goal, "the load to go on")

    def wait_for_service(self) -> None:
        self.watcher.wait_for_service()
