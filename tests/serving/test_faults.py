"""The short form of `python -m benchmarks faults`."""

from types import SimpleNamespace

from benchmarks import services
from benchmarks.fleet.callers import Caller
from benchmarks.suite import faults
from biomux_client import Decision, Outcome
from tests.shared import captures, require


def test_no_fault_loses_an_enrollment_or_gives_a_wrong_answer(models):
    captures("face/lfw")
    installed = services.TRITON.exists() and services.tool("postgres") and services.tool("redis-server")
    require(installed, "PostgreSQL, Redis and Triton (run .ci/install-tools)")
    found = faults.run("short")
    assert (found["lost_enrollments"], found["wrong_answers"]) == (0, 0), found
    met = {name: set(each["errors"]) for name, each in found["faults"].items()}
    assert "DATABASE_UNAVAILABLE" in met["postgresql"] and "TRITON_UNAVAILABLE" in met["triton"]
    assert "UNAVAILABLE" in met["replica"] & met["embedded_1"]


def test_the_model_notices_a_server_that_forgets():
    forgetful = SimpleNamespace(
        list_subjects=lambda **_: [], identify=lambda *_, **__: Decision(outcome=Outcome.OUTCOME_NO_MATCH)
    )
    caller = Caller([forgetful], [None, None], 0)
    caller.enrolled[0] = "ada"
    caller.audit()
    assert (caller.tally.lost, len(caller.tally.wrong)) == ({"ada"}, 1)
