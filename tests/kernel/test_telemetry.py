import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import time_machine
from support.kernel import call, drive, rig

from agentbench.errors import UsageError
from agentbench.kernel import Function, GroupChat, Settings, telemetry
from agentbench.wire import ModelError, Reply

pytest.importorskip("opentelemetry.exporter.otlp.proto.http", reason="needs the extra `otel`")

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c"


@pytest.fixture
def received(monkeypatch):
    """The bytes that a loopback OTLP receiver got, by path. Protobuf messages join by concatenation."""
    bodies = defaultdict(bytes)

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies[self.path] += self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv(CAPTURE, raising=False)
        yield bodies
        server.shutdown()


def converse():
    def fail():
        raise KeyError(f"private failure {KEY}")

    functions = [Function("find", "", {}, lambda what: "private result"), Function("fail", "", {}, fail)]
    calls = [call("find", {"what": "private argument"}), call("fail", id="c2"), call("private_name", id="c3")]
    steps = Reply("", calls, 10, 4, "small-1"), Reply("private reply", [], 20, 2, "small-1")
    settings = Settings(concurrent_calls=False, parameters={"temperature": 0.5})
    agent, model, _ = rig(functions, *steps, name="Host", instructions="private orders", settings=settings)
    model.model = "small"
    with telemetry.export_from_env(), time_machine.travel(0):
        drive(GroupChat([agent], termination=lambda *_: True).ask("private question"))


def fields(record):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in record.attributes}


def test_traces_metrics_and_logs_reach_a_receiver_without_content(received):
    converse()
    traces = ExportTraceServiceRequest.FromString(received["/v1/traces"]).resource_spans
    spans = [span for resource in traces for scope in resource.scope_spans for span in scope.spans]
    names = {span.span_id: span.name for span in spans}
    assert [
        (span.name, names.get(span.parent_span_id), fields(span).get("error.type")) for span in spans
    ] == [
        ("chat small", "invoke_agent Host", None),
        ("execute_tool find", "invoke_agent Host", None),
        ("execute_tool fail", "invoke_agent Host", "KeyError"),
        ("execute_tool _OTHER", "invoke_agent Host", "rejected"),
        ("chat small", "invoke_agent Host", None),
        ("invoke_agent Host", "invoke_workflow", None),
        ("invoke_workflow", None, None),
    ]
    assert fields(traces[0].resource)["service.name"] == "agentbench"
    assert spans[2].status.code == spans[2].status.STATUS_CODE_ERROR
    assert spans[0].start_time_unix_nano > 10**18, "the fixed clock leaked into a span"
    assert (
        fields(spans[0]).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.temperature": 0.5,
            "gen_ai.response.model": "small-1",
            "gen_ai.usage.input_tokens": 10,
        }.items()
    )

    [resource] = ExportMetricsServiceRequest.FromString(received["/v1/metrics"]).resource_metrics
    metrics = {metric.name: metric for scope in resource.scope_metrics for metric in scope.metrics}
    assert metrics["gen_ai.client.inference.usage.input_tokens"].sum.data_points[0].as_int == 30
    assert metrics["gen_ai.client.inference.operation.output_tokens"].histogram.data_points[0].sum == 6
    for family, count in [("client.inference", 2), ("execute_tool", 3), ("invoke_agent", 2)]:
        assert (
            sum(point.count for point in metrics[f"gen_ai.{family}.duration"].histogram.data_points) == count
        )

    logs = ExportLogsServiceRequest.FromString(received["/v1/logs"]).resource_logs
    events = [event for resource in logs for scope in resource.scope_logs for event in scope.log_records]
    details, failure = "gen_ai.client.inference.operation.details", "gen_ai.execute_tool.exception"
    assert [event.event_name for event in events] == [details, failure, failure, details]
    assert events[0].span_id == spans[0].span_id
    assert b"private" not in b"".join(received.values())


@pytest.mark.parametrize(
    ("mode", "paths"),
    [
        ("true", ["/v1/traces", "/v1/logs"]),
        ("SPAN_ONLY", ["/v1/traces"]),
        ("EVENT_ONLY", ["/v1/logs"]),
        ("false", []),
    ],
)
def test_content_goes_only_where_it_is_asked_for_and_without_secrets(mode, paths, received, monkeypatch):
    monkeypatch.setenv(CAPTURE, mode)
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    converse()
    for path, body in received.items():
        for part in ("orders", "question", "argument", "result", "failure", "reply"):
            assert (f"private {part}".encode() in body) == (path in paths)
        assert KEY.encode() not in body


def test_an_application_brings_its_own_provider_and_sees_failures():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agent, _, _ = rig(
        None, ModelError("Slow down.", 429), call("x"), "Unseen.", settings=Settings(max_rounds=1)
    )
    telemetry.enable(tracer_provider=provider)
    try:
        with pytest.raises(ModelError):
            drive(agent.ask("Go."))
        drive(agent.ask("Go."))
    finally:
        telemetry.disable()
    drive(agent.ask("Go."))
    errors = [span.attributes.get("error.type") for span in exporter.get_finished_spans()]
    assert errors == ["429", "429", None, "rejected", "max_rounds"]


def test_nothing_is_exported_unasked(received, monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    converse()
    assert not received


def test_a_missing_extra_gives_its_install_command(received, monkeypatch):
    monkeypatch.setitem(sys.modules, "agentbench.kernel.telemetry.export", None)
    with pytest.raises(UsageError) as raised:
        converse()
    assert 'pip install ".[otel]"' in raised.value.hint
    monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    converse()


def test_grpc_is_refused(received, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with pytest.raises(UsageError, match="gRPC"):
        converse()
