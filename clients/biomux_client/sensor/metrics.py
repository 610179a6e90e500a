"""The agent's Prometheus metrics. docs/sensors.md lists them."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"biomux_sensor_{name}", meaning, labels, registry=REGISTRY)


SOURCE_UP = Gauge(
    "biomux_sensor_source_up",
    "1 if the source is read and a server answers it",
    ["source"],
    registry=REGISTRY,
)
OUTAGES = _counter("source_outages", "Times a source went down", "source", "reason")
FRAMES = _counter("frames", "Fresh and whole frames that were read", "source")
SENT_FRAMES = _counter("sent_frames", "Frames that were encoded and sent", "source")
SENT_BYTES = _counter("sent_bytes", "Bytes of captures that were sent", "source")
DECISIONS = _counter("decisions", "Decisions that were passed on", "source", "outcome")
STALE_DECISIONS = _counter("stale_decisions", "Decisions that were dropped as too old", "source")
DELIVERIES = _counter("deliveries", "Events that were delivered or dropped", "receiver", "result")
