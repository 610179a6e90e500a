"""A costly survey of one gallery delays neither the others nor the rates from feedback."""

import time

from biomux.engine.monitoring import accuracy_monitor
from biomux.engine.monitoring.accuracy_monitor import AccuracyMonitor
from biomux.storage.sql.trials import Trial
from biomux.storage.values import Policy
from tests.storage.replica import replica, save


def test_only_the_gallery_that_was_costly_rests(tmp_path, monkeypatch):
    cpu_seconds, surveyed = [0], []

    def survey(name):
        surveyed.append(name)
        cpu_seconds[0] += 40 * (name == "imported")
        return []

    monkeypatch.setattr(time, "thread_time", lambda: cpu_seconds[0])
    monkeypatch.setattr(accuracy_monitor, "_provisional", lambda _: {})
    with replica(tmp_path) as store:
        monitor = AccuracyMonitor(store, lambda _: None)
        monkeypatch.setattr(monitor, "_survey", survey)
        for name in ("imported", "small", "still"):
            store.galleries.create(name, Policy())
        monitor.survey_galleries()
        for name in ("imported", "small"):
            save(store, "a", 1, name)
        imported = store.galleries.get("imported")
        number = store.subjects.get(imported, "a").number
        store.trials.replace(imported, "decision", [Trial(number, number, "t", 5, time.time())])
        monitor.survey_galleries()
        monitor.measure_feedback()
    assert sorted(surveyed) == ["imported", "small", "small", "still"]
    assert [(each.gallery, each.source, each.genuine) for each in monitor.trial_sets] == [
        ("imported", "feedback", 1)
    ]
    ages = monitor.ages
    assert max(ages, key=ages.get) == ("imported", "gallery") and len(ages) == 6
