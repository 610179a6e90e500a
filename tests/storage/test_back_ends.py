"""The gallery's tests again, on each back end but plain PostgreSQL, where they run by themselves."""

import uuid

import pytest

from benchmarks import services
from biomux.serving.subprocess_server import running_server
from tests.admin_cli import LIGHT
from tests.api import test_subjects
from tests.engine import test_duplicates
from tests.storage import test_any_history, test_erasure, test_export_and_rotation


@pytest.fixture(scope="module", params=["sqlite", "cached in redis", "searched in redis"])
def replicas(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("back_end"), {}
    if request.param != "sqlite":
        url = services.new_database(request.getfixturevalue("postgres_server"))
        (folder / "biomux.toml").write_text(f'database_url = "{url}"')
        search = "redis" if request.param.startswith("searched") else "memory"
        settings = request.getfixturevalue("on_cluster") | {"database_url": url, "search": search}
    settings |= LIGHT | {"watch_seconds": 3600}
    with running_server(folder, **settings) as one, running_server(folder, **settings) as other:
        yield one, other


@pytest.mark.parametrize(
    "test",
    [
        test_duplicates.test_simultaneous_enrollments_meet_across_replicas,
        test_duplicates.test_merging_moves_the_templates_and_erases_the_duplicate,
        test_erasure.test_a_gallery_expires_its_subjects_on_every_replica,
        test_export_and_rotation.test_keys_rotate_on_postgresql,
    ],
)
def test_on_two_replicas(replicas, test):
    test(replicas)


def test_any_run_of_writes(replicas):
    test_any_history.test_the_gallery_follows_its_model(replicas, seed=0)


@pytest.mark.parametrize(
    "test",
    [
        test_subjects.test_a_subject_gains_templates_and_is_erased,
        test_subjects.test_pages_skip_and_repeat_nobody,
        test_subjects.test_a_retried_write_is_applied_once,
        test_subjects.test_galleries_are_apart_and_not_erased_by_accident,
    ],
)
def test_on_one(replicas, test):
    with replicas[0].client() as client:
        client.create_gallery(gallery := uuid.uuid4().hex, skip_liveness=True)
        test(client, gallery)
