"""Builds providers that export over OTLP/HTTP. The SDK takes its address and headers from the environment."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from typing import Any

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from agentbench.errors import UsageError

_QUEUE = 100_000  # an offline run makes spans faster than they are sent, and the SDK's queue holds 2,048


@contextmanager
def otlp_providers() -> Iterator[tuple[TracerProvider, MeterProvider, LoggerProvider]]:
    """Yield the three providers. They are not made global, since the agent may set up its own."""
    if os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc":
        hint = "Set it to http/protobuf, and OTEL_EXPORTER_OTLP_ENDPOINT to the collector's HTTP port (4318)."
        raise UsageError("OTEL_EXPORTER_OTLP_PROTOCOL asks for gRPC, but telemetry goes over HTTP", hint=hint)
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "agentbench"}))
    earlier_threads = set(threading.enumerate())
    traces = TracerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(_in_this_context(OTLPSpanExporter()), max_queue_size=_QUEUE))
    metrics = MeterProvider([PeriodicExportingMetricReader(_in_this_context(OTLPMetricExporter()))], resource)
    logs = LoggerProvider(resource)
    logs.add_log_record_processor(
        BatchLogRecordProcessor(_in_this_context(OTLPLogExporter()), max_queue_size=_QUEUE)
    )
    for thread in set(threading.enumerate()) - earlier_threads:
        thread.name = f"agentbench-{thread.name}"
    with ExitStack() as stack:
        for provider in (traces, metrics, logs):
            stack.callback(provider.shutdown)
        yield traces, metrics, logs


def _in_this_context(exporter: Any) -> Any:
    """Make the exporter send in the caller's context, by which the offline guard knows our own traffic."""
    context, export = copy_context(), exporter.export
    exporter.export = lambda *args, **kwargs: context.copy().run(export, *args, **kwargs)
    return exporter
