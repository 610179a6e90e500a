"""The short form of `python -m benchmarks faults`, and that its checks can fail."""

from types import SimpleNamespace

import grpc
import pytest

from benchmarks import services
from benchmarks.fleet import network, partitions
from benchmarks.fleet.callers import Caller, Enrolled
from benchmarks.fleet.doorway import Doorway
from benchmarks.fleet.people import Person
from benchmarks.fleet.tally import UNREADABLE, Rules
from benchmarks.suite import faults
from biomux_client import CallError, Decision, Outcome
from biomux_client.v1.captures_pb2 import Box, Capture
from biomux_client.v1.subjects_pb2 import Subject
from tests.shared import captures, require

ADA = "0-ada"
SOMEONE = Person(Capture(), Capture(), Capture())
NO_MATCH = Decision(outcome=Outcome.OUTCOME_NO_MATCH)


def test_no_fault_loses_an_enrollment_or_gives_a_wrong_answer(models):
    captures("face/lfw")
    installed = services.TRITON.exists() and all(
        map(services.tool, ("postgres", "redis-server", "pgbouncer"))
    )
    require(installed, "PostgreSQL, PgBouncer, Redis and Triton (run .ci/install-tools)")
    found = faults.run("short")
    assert {name: each["failed"] for name, each in found["faults"].items() if "failed" in each} == {}
    assert (found["lost_enrollments"], found["wrong_answers"], found["failed_checks"]) == (0, 0, 0), found
    met = {name: set(each["errors"]) for name, each in found["faults"].items()}
    assert "DATABASE_UNAVAILABLE" in met["postgresql"] & met["pgbouncer"]
    assert "TRITON_UNAVAILABLE" in met["triton"] and "REDIS_UNAVAILABLE" in met["redis_seed"]
    assert "UNAVAILABLE" in met["replica"] & met["embedded_1"]
    assert found["faults"]["redis_slot_moved"]["keys_moved"] >= 2
    assert any("merge_subjects" in each["writes"] for each in found["faults"].values())


def matched(name):
    return Decision(outcome=Outcome.OUTCOME_MATCH, subject=name)


def server(decision, **templates):
    listed = [Subject(id=f"0-{name}", templates=[{}] * count) for name, count in templates.items()]
    return SimpleNamespace(address="", list_subjects=lambda **_: listed, identify=lambda *_, **__: decision)


@pytest.mark.parametrize(
    ("client", "enrolled", "lost", "wrong"),
    [
        pytest.param(server(matched(ADA), ada=1), Enrolled(ADA), 0, 0, id="is right"),
        pytest.param(server(NO_MATCH), Enrolled(ADA), 1, 1, id="forgets"),
        pytest.param(server(matched(ADA), ada=1), Enrolled(ADA, 2), 1, 0, id="loses half of a merge"),
        pytest.param(server(matched("0-bob"), ada=1), Enrolled(ADA), 0, 1, id="has a stale index"),
        pytest.param(server(matched(ADA), ada=1), None, 0, 2, id="brings someone back"),
    ],
)
def test_the_model_judges_a_server_that(client, enrolled, lost, wrong):
    caller = Caller([client], [SOMEONE], 0, rules := Rules())
    caller.enrolled = {0: enrolled} if enrolled else {}
    caller.audit()
    assert (len(rules.tally.lost), len(rules.tally.wrong)) == (lost, wrong)


def test_either_model_holds_during_a_restore_and_only_the_older_after_it():
    caller = Caller([], [SOMEONE], 0, rules := Rules())
    caller.enrolled, caller.restoring = {0: Enrolled("new")}, {0: Enrolled("old")}
    for decision in (matched("new"), matched("old"), NO_MATCH):
        caller.search(server(decision), 0)
    caller.rewind()
    caller.search(server(matched("new")), 0)
    assert rules.tally.wrong == ["NO_MATCH for MATCH new or MATCH old", "MATCH new for MATCH old"]


def test_a_plain_no_match_is_wrong_while_a_row_is_unreadable():
    rules = Rules(nobody=frozenset({UNREADABLE}))
    Caller([], [SOMEONE], 0, rules).search(server(NO_MATCH), 0)
    assert rules.tally.wrong


def test_a_streams_wrong_decisions_and_breaks_are_counted():
    def stream(*_, **__):
        yield Decision(outcome=Outcome.OUTCOME_MATCH, subject="0-bob", box=Box())
        raise CallError(grpc.StatusCode.UNAVAILABLE, "DATABASE_UNAVAILABLE", "")

    client, rules = server(matched(ADA)), Rules()
    client.stream_identify = stream
    visitors = Caller([client], [SOMEONE], 0, rules)
    visitors.enrolled[0] = Enrolled(ADA)
    with Doorway(client, visitors, rules).open():
        services.wait_until(lambda: rules.tally.stream_breaks, "a break")
    assert rules.tally.wrong[0] == f"MATCH 0-bob for MATCH {ADA} or UNUSABLE STALE"


def test_partitions_say_why_they_are_skipped(monkeypatch):
    monkeypatch.setattr(network, "UNSHARE", ("false",))
    assert "It needs" in partitions.run(faults.SHORT, ["partition_redis"])["partition_redis"]["skipped"]
