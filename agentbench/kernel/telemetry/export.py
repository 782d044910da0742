"""Providers that export over OTLP/HTTP. The SDK takes its address and headers from the environment."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
    """They are not made global: the agent under test may set up its own."""
    if os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc":
        hint = "Set it to http/protobuf, and OTEL_EXPORTER_OTLP_ENDPOINT to the collector's HTTP port (4318)."
        raise UsageError("OTEL_EXPORTER_OTLP_PROTOCOL asks for gRPC, but telemetry goes over HTTP", hint=hint)
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "agentbench"}))
    traces = TracerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=_QUEUE))
    metrics = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], resource)
    logs = LoggerProvider(resource)
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter(), max_queue_size=_QUEUE))
    with ExitStack() as stack:
        for provider in (traces, metrics, logs):
            stack.callback(provider.shutdown)
        yield traces, metrics, logs
