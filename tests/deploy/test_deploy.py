"""The files in deploy/, each judged by its own tool."""

import json
import re
import shutil
import subprocess

import grpc
import kubernetes_validate
import numpy as np
import psutil
import pytest
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY
from tritonclient.grpc import InferenceServerClient, InferenceServerException

from benchmarks import services
from biomux.api.grpc.server import check_exposure
from biomux.inference.in_process import InProcess
from biomux.inference.triton import Triton
from biomux.settings import load_settings
from biomux.telemetry.accuracy import AccuracyCollector
from biomux_client.sensor.metrics import REGISTRY as SENSOR_METRICS
from tests.inference import tiny_models
from tests.shared import ROOT, require

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm" / "biomux"
REQUIRED = "image=biomux:1,secret=biomux,tlsSecret=biomux-tls"
RULES = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())
OPERATIONS = (ROOT / "docs" / "operations.md").read_text()


def run(name, *arguments, status=0):
    require(services.tool(name), f"{name} (run .ci/install-tools)")
    done = subprocess.run([services.tool(name), *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def rendered(*options):
    made = filter(None, yaml.safe_load_all(run("helm", "template", "one", CHART, *options)))
    return {(each["kind"], each["metadata"]["name"]): each for each in made}


def settings_in_the_image(variables, monkeypatch):
    built_in = re.findall(r"(BIOMUX_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text())
    for name, value in [*built_in, *variables.items()]:
        monkeypatch.setenv(name, value)
    check_exposure(settings := load_settings())
    return settings


def test_each_alert_fires_and_stays_quiet_as_it_should_and_has_a_runbook_entry():
    run("promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    run("promtool", "test", "rules", cases := DEPLOY / "prometheus" / "alerts_test.yml")
    tested = {case["name"] for case in yaml.safe_load(cases.read_text())["tests"]}
    for rule in RULES["groups"][0]["rules"]:
        name = rule["alert"]
        assert {f"{name} fires", f"{name} stays quiet"} <= tested
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{name.lower()}"
        assert f"\n### {name}\n" in OPERATIONS


def test_the_docs_list_every_metric_and_the_alerts_use_no_other():
    families = [*REGISTRY.collect(), *AccuracyCollector(dict, list, dict, dict).collect()]
    names = {f.name + "_total" * (f.type == "counter") for f in families if f.name.startswith("biomux_")}
    assert set(re.findall(r"^\| `(biomux_\w+)`", OPERATIONS, re.MULTILINE)) == names
    sensors = {
        f.name + "_total" * (f.type == "counter") for f in SENSOR_METRICS.collect() if "biomux" in f.name
    }
    page = (ROOT / "docs" / "sensors.md").read_text()
    assert set(re.findall(r"^\| `(biomux_\w+)`", page, re.MULTILINE)) == sensors
    assert set(re.findall(r"(biomux_\w+?)(?:_count|_bucket)?\b", json.dumps(RULES))) <= names | sensors


def test_the_sensors_unit_is_valid(tmp_path):
    unit = (DEPLOY / "biomux-sensor.service").read_text()
    program = re.search(r"ExecStart=(\S+)", unit)[1]
    (tmp_path / "biomux-sensor.service").write_text(unit.replace(program, shutil.which("true")))
    run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / "biomux-sensor.service")
    assert program.partition("/bin/")[0] in (ROOT / "docs" / "sensors.md").read_text()


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_compose_is_valid_and_gives_the_server_settings_that_it_takes(tmp_path, monkeypatch, profile):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env", "secrets"))
    command = ("docker-compose", "-f", copy / "compose.yaml", "--profile", profile, "config", "--format=json")
    assert "make-secrets" in run(*command, status=1)
    described = []
    for _ in range(2):
        subprocess.run(copy / "make-secrets", check=True, capture_output=True)
        described.append((run(*command), (copy / "secrets" / "tls.key").read_text()))
    assert described[0] == described[1]
    found = json.loads(described[0][0])["services"]
    assert set(found) == {
        *"biomux postgres redis prometheus grafana".split(),
        f"triton-{profile}",
        f"export-{profile}",
    }
    assert {port["host_ip"] for each in found.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    mounts = [
        mount for each in found.values() for mount in each.get("volumes", []) if mount["type"] == "bind"
    ]
    assert mounts and all((copy / mount["source"]).exists() for mount in mounts)
    beside_triton = {name for name, each in found.items() if "inference" in each["networks"]}
    assert beside_triton == {"biomux", f"triton-{profile}"}
    assert list(found[f"triton-{profile}"]["networks"]) == ["inference"]
    settings = settings_in_the_image(found["biomux"]["environment"], monkeypatch)
    assert found["postgres"]["environment"]["POSTGRES_PASSWORD"] in settings.database_url


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ("replicas=3", 5),
        ("triton.enabled=true,networkPolicy.enabled=false", 6),
        ("triton.enabled=true,triton.gpu=false,modelsClaim=models", 8),
        (
            "triton.enabled=true,autoscaling.enabled=true,monitoring.operator=true,monitoring.dashboards=true",
            12,
        ),
    ],
)
def test_the_chart_is_valid_and_gives_the_server_settings_that_it_takes(monkeypatch, values, count):
    given = {"max_stream_captures": 2_000_000, "plugins": ["face", "fusion"], "redis_cluster": True}
    options = ["--set", f"{REQUIRED},{values}", "--set-json", f"settings={json.dumps(given)}"]
    run("helm", "lint", "--strict", CHART, *options)
    named = rendered(*options)
    assert len(named) == count
    for each in named.values():
        if not each["apiVersion"].startswith("monitoring.coreos.com"):
            kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)
    settings = settings_in_the_image(named["ConfigMap", "one-settings"]["data"], monkeypatch)
    assert settings.model_dump(mode="json", include=set(given)) == given and not settings.local_key
    assert settings.triton == ("one-triton:8001" if "triton" in values else None)
    if "monitoring" in values:
        assert named["PrometheusRule", "one"]["spec"] == RULES
        assert set(named["ConfigMap", "one-dashboards"]["data"]) == {"accuracy.json", "service.json"}


@pytest.mark.parametrize("missing", ["image", "secret", "tlsSecret"])
def test_the_chart_names_a_value_that_it_lacks(missing):
    assert f"Set {missing}" in run("helm", "template", CHART, "--set", f"{REQUIRED},{missing}=", status=1)


def test_only_the_replicas_may_call_triton_and_their_own_ports_stay_open():
    named = rendered("--set", f"{REQUIRED},triton.enabled=true,modelsClaim=models")
    policies = {name: named["NetworkPolicy", name]["spec"] for name in ("one", "one-triton")}
    for name, policy in policies.items():
        pod = named["Deployment", name]["spec"]["template"]
        assert policy["podSelector"]["matchLabels"] == pod["metadata"]["labels"]
        listening = {port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
        assert {port["port"] for rule in policy["ingress"] for port in rule["ports"]} == listening
    triton = policies["one-triton"]
    assert [rule["from"] for rule in triton["ingress"]] == [[{"podSelector": policies["one"]["podSelector"]}]]
    assert "Egress" in triton["policyTypes"] and "egress" not in triton


def test_triton_with_the_deployed_flags_serves_biomux_and_nothing_else(tmp_path, monkeypatch):
    require(services.TRITON.exists(), "Triton (run .ci/install-tools)")
    deployment = rendered("--set", f"{REQUIRED},triton.enabled=true")["Deployment", "one-triton"]
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    composed = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["x-triton"]
    flags, composed_flags = (
        [re.sub(r"\$.*", "password", flag) for flag in command[2:]]
        for command in (container["args"], composed["command"])
    )
    assert (container["image"], flags) == (composed["image"], composed_flags)

    def with_those_flags(arguments, *others, running=services.running):
        kept = [each for each in arguments if not str(each).startswith("--allow-")]  # loopback stays
        return running([*kept, *flags], *others)

    monkeypatch.setattr(services, "running", with_those_flags)
    specs = [tiny_models.export(tmp_path, name) for name in ("folded", "one_number")]
    rows = np.arange(18, dtype=np.float32).reshape(3, 6)
    with (
        services.triton_server(tmp_path / "repository") as triton,
        grpc.insecure_channel(triton.address) as channel,
        InferenceServerClient(triton.address) as client,
    ):
        sockets = psutil.Process(triton.process.pid).net_connections()
        assert {each.laddr.port for each in sockets if each.status == "LISTEN"} == {triton.port}
        probe = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
        assert probe.status == probe.SERVING and "grpc" in container["readinessProbe"]
        for spec in specs:
            np.testing.assert_array_equal(
                Triton(triton.address)(spec)(rows), InProcess(tmp_path, 1)(spec)(rows)
            )
        for unused in (
            client.get_system_shared_memory_status,
            client.get_model_repository_index,
            client.get_inference_statistics,
            client.get_trace_settings,
            client.get_log_settings,
        ):
            with pytest.raises(InferenceServerException, match="restricted"):
                unused()
