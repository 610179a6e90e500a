import tempfile
import uuid
from pathlib import Path

import pytest

from benchmarks import services
from biomux.serving.subprocess_server import running_server
from tests.harness import biomux
from tests.shared import MODELS, require

SLOW_FIRST = (
    "serving/test_faults",
    "inference/test_triton.py",
    "benchmarks/",
    "recipes/test_serving",
    "console/",
    "test_monitoring",
    "test_evaluation.py",
)


def pytest_collection_modifyitems(items):
    """So that no worker is left alone with a long file at the end."""
    items.sort(key=lambda item: not any(part in item.path.as_posix() for part in SLOW_FIRST))


@pytest.fixture(scope="session")
def models():
    require(MODELS.is_dir(), "the test models in ../shared/models")
    return MODELS


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The embedded default. Without the test models it serves the traits that need none."""
    with running_server(tmp_path_factory.mktemp("data"), models_dir=MODELS, watch_seconds=3600) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def gallery(client):
    """A new gallery with no liveness check, since most samples are press photos."""
    name = uuid.uuid4().hex
    client.create_gallery(name, skip_liveness=True)
    yield name
    client.delete_gallery(name, force=True)


@pytest.fixture(scope="session")
def triton_repository(models, tmp_path_factory):
    require(services.TRITON.exists(), "Triton (run .ci/install-tools)")
    folder = tmp_path_factory.mktemp("triton") / "repository"
    assert biomux("triton", "export", folder, "--cpu", "--instances", 1).status == 0
    return folder


@pytest.fixture(scope="session")
def triton(triton_repository):
    with services.triton_server(triton_repository) as running:
        yield running


@pytest.fixture
def redis_server(tmp_path):
    require(services.tool("redis-server"), "redis-server (run .ci/install-tools)")
    with services.redis_server(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server():
    require(services.tool("postgres"), "PostgreSQL (run .ci/install-tools)")
    # Not under tmp_path, which only its owner can reach.
    with tempfile.TemporaryDirectory() as folder, services.postgres_server(Path(folder)) as running:
        yield running


@pytest.fixture
def postgres_url(postgres_server):
    """The `database_url` of an empty database."""
    return services.new_database(postgres_server)


@pytest.fixture(scope="session")
def replicas(postgres_server, tmp_path_factory):
    """Two servers on one PostgreSQL database, with the iris alone."""
    folder, url = tmp_path_factory.mktemp("replicas"), services.new_database(postgres_server)
    settings = {"database_url": url, "plugins": "iris fusion", "watch_seconds": 3600}
    with running_server(folder, **settings) as one, running_server(folder, **settings) as other:
        (folder / "biomux.toml").write_text(f'database_url = "{url}"')
        yield one, other


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    """Three primaries. The fault benchmark has the copies, and the failover."""
    require(services.tool("redis-server"), "redis-server (run .ci/install-tools)")
    with services.redis_cluster(tmp_path_factory.mktemp("cluster"), copies=0) as nodes:
        yield nodes


@pytest.fixture(scope="session")
def on_cluster(redis_cluster):
    """The settings for a search there."""
    return {"redis_url": f"redis://{redis_cluster[0].address}", "redis_cluster": True, "search": "redis"}
