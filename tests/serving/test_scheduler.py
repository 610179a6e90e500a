import threading
import time

from biomux.errors import Unavailable
from biomux.serving import scheduler as scheduler_module
from biomux.serving.scheduler import Job, Scheduler
from tests.harness import eventually


def test_a_failing_job_is_tried_again_and_logged_once_and_a_stuck_one_delays_no_other(caplog, monkeypatch):
    monkeypatch.setattr(scheduler_module, "LEAST_RETRY_SECONDS", 0)
    scheduler, release, runs = Scheduler(), threading.Event(), []

    def flaky():
        runs.append(1)
        if len(runs) < 4:
            raise Unavailable("DOWN", "It is down.")
        return 3600

    scheduler.start(Job("Stuck", 0, lambda: release.wait(60)), Job("Flaky", 0, flaky))
    eventually(lambda: len(runs) == 4)
    scheduler.stop()
    release.set()
    assert len(runs) == 4 and [each.getMessage() for each in caplog.records] == ["Flaky failed: It is down."]


def test_stopping_waits_for_a_job_that_must_finish():
    scheduler, started, finished = Scheduler(), threading.Event(), []

    def slow():
        started.set()
        time.sleep(0.2)
        finished.append(1)

    scheduler.start(Job("Slow", 3600, slow, finish_on_stop=True))
    assert started.wait(60)
    scheduler.stop()
    assert finished
