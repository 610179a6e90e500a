"""Every panel's query, against a real Prometheus that scrapes two loaded replicas."""

import json
import math
import urllib.parse
import urllib.request
from contextlib import suppress

import yaml

from benchmarks import services
from benchmarks.sensors.rig import running_agent
from biomux.engine.monitoring.drift import WINDOW
from biomux.serving.subprocess_server import running_server
from biomux_client import captures
from tests.admin_cli import LIGHT, tried
from tests.harness import drawn, eventually, wait_for_metric
from tests.shared import ROOT, require

UNPLUGGED = '[sources.door]\ncamera = "no-such-device"\ntrait = "iris"\n'
QUERIES = [
    target["expr"].replace("$__rate_interval", "5m").replace("$gallery", ".*")
    for path in (ROOT / "deploy" / "grafana" / "dashboards").glob("*.json")
    for panel in json.loads(path.read_text())["panels"]
    if panel["type"] != "row"
    for target in panel["targets"]
]


def ask(prometheus, path, **parameters):
    url = f"http://{prometheus.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
    with urllib.request.urlopen(url, timeout=60) as reply:
        return json.load(reply)["data"]


def has_data(prometheus, query):
    return any(
        math.isfinite(float(each["value"][1])) for each in ask(prometheus, "query", query=query)["result"]
    )


def scraping(folder, servers, agent):
    """The shipped configuration, with these servers for its targets."""
    shipped = ROOT / "deploy" / "prometheus"
    config = yaml.safe_load((shipped / "prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [urllib.parse.urlsplit(each.metrics).netloc for each in servers]}]
    config["scrape_configs"].append(
        {"job_name": "biomux-sensor", "static_configs": [{"targets": [agent.address]}]}
    )
    config |= {"global": {"scrape_interval": "1s"}, "rule_files": [str(shipped / "alerts.yml")]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return services.prometheus_server(folder / "prometheus.yml")


def test_no_panel_is_empty(tmp_path, on_cluster):
    require(services.tool("prometheus"), "Prometheus (run .ci/install-tools)")
    settings = LIGHT | on_cluster | {"watch_seconds": 0.2}
    with (
        running_server(tmp_path, **settings) as in_redis,
        running_server(tmp_path, **settings | {"search": "memory"}) as in_memory,
        running_agent(
            tmp_path, f'servers = "{in_memory.address}"\napi_key = "{in_memory.key}"\n{UNPLUGGED}'
        ) as agent,
        scraping(tmp_path, [in_redis, in_memory], agent) as prometheus,
        in_redis.client() as one,
        in_memory.client() as other,
    ):
        for person in range(3):
            one.enroll(f"p{person}", drawn(person), drawn(person, 1))
        wait_for_metric(in_memory, "biomux_feed_messages_total", lambda count: count > 0)
        for search in range(2 * WINDOW):
            other.identify(drawn(search % 4, 2))

        def empty_after_more_load():
            one.feedback(one.identify(drawn(1, 2), want_feedback_token=True).feedback_token, "p1")
            one.identify(captures.file("iris", b"?"))
            tried(one.verify, "nobody", drawn(1))
            return [query for query in QUERIES if not has_data(prometheus, query)]

        with suppress(AssertionError):
            eventually(lambda: not empty_after_more_load())
        assert QUERIES and empty_after_more_load() == []
        assert not has_data(prometheus, "biomux_no_such_metric")
        (group,) = ask(prometheus, "rules")["groups"]
        assert group["name"] == "biomux"
