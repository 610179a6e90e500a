"""OpenTelemetry spans. Without an endpoint none are made, and the library is not even imported."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version
from typing import TYPE_CHECKING

from biomux.settings import Settings

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

_STANDARD_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_TRACES_PATH = "/v1/traces"
_NO_SPAN = nullcontext()
_tracer: "Tracer | None" = None


@contextmanager
def exporting_spans(settings: Settings) -> Iterator[None]:
    global _tracer
    if not (settings.otlp_endpoint or any(map(os.environ.get, _STANDARD_VARIABLES))):
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    service = {
        "service.name": os.environ.get("OTEL_SERVICE_NAME", "biomux"),
        "service.version": version("biomux"),
    }
    endpoint = (
        settings.otlp_endpoint
        and settings.otlp_endpoint.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH
    )
    provider = TracerProvider(resource=Resource.create(service))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
    _tracer = provider.get_tracer("biomux")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def call_span(rpc: str, headers: Mapping[str, str]) -> AbstractContextManager["Span | None"]:
    """Follows the caller's `traceparent`. No span records an exception, whose message may hold a subject's id."""
    if not _tracer:
        return _NO_SPAN
    from opentelemetry.trace import SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    parent = TraceContextTextMapPropagator().extract(headers)
    return _tracer.start_as_current_span(
        rpc, parent, SpanKind.SERVER, record_exception=False, set_status_on_exception=False
    )


def stage_span(stage: str) -> AbstractContextManager[object]:
    if not _tracer:
        return _NO_SPAN
    return _tracer.start_as_current_span(stage, record_exception=False, set_status_on_exception=False)


def note_past_stage(stage: str, start_ns: int) -> None:
    if _tracer:
        _tracer.start_span(stage, start_time=start_ns).end()


def describe(span: "Span", attributes: Mapping[str, str], *, failed: bool) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attributes({f"biomux.{name}": value for name, value in attributes.items() if value})
    if failed:
        span.set_status(StatusCode.ERROR)
