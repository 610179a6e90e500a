import pytest

from benchmarks import services
from tests.shared import require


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
