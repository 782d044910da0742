"""What an app exports in the background is dropped, and fails no case."""

import subprocess
import sys

import httpx2
import pytest
from support.intercept import case
from support.loopback import ModelServer

from agentbench.wire import Response

OTLP = """
from opentelemetry.exporter.otlp.proto.{}.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"http://{{host}}{}")))
provider.get_tracer("app").start_span("turn").end()
provider.force_flush()
"""
EXPORTERS = {
    "otlp": OTLP.format("http", "/v1/traces"),
    "otlp-grpc": OTLP.format("grpc", ""),
    "sentry": """
import sentry_sdk
sentry_sdk.init(f"http://public@{host}/1", auto_enabling_integrations=False)
sentry_sdk.capture_message("hello")
sentry_sdk.flush(30)
""",
    "langsmith": """
from langsmith import Client, traceable, tracing_context
client = Client(f"http://{host}", api_key="key")
with tracing_context(enabled=True):
    traceable(client=client)(lambda: 1)()
client.flush()
""",
}
IN_A_CASE = """
import sys
from support.intercept import case
host, script, *allow = sys.argv[1:]
with case(allow=allow) as channel:
    exec(script)
print(channel.fault)
"""


@pytest.fixture
def collector():
    with ModelServer(lambda body: Response(200, {})) as server:
        yield server


def export(script, host, pytestconfig, *allow):
    command = [sys.executable, "-c", IN_A_CASE, host, script, *allow]
    done = subprocess.run(command, cwd=pytestconfig.rootpath / "tests", capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", EXPORTERS)
def test_an_export_is_dropped_in_silence(name, collector, pytestconfig):
    assert export(EXPORTERS[name], f"127.0.0.1:{collector.port}", pytestconfig) == "None\n"
    assert collector.connections == 0


def test_an_allowed_host_still_gets_it(collector, pytestconfig):
    host = f"127.0.0.1:{collector.port}"
    assert export(EXPORTERS["otlp"], host, pytestconfig, host) == "None\n"
    assert [seen.path for seen in collector.requests] == ["/v1/traces"]


@pytest.mark.parametrize(
    "path", ["/v1/logs", "/batch", "/info", "/api/1/store", "/api/public/v2/prompts/greet"]
)
def test_a_tools_request_with_a_like_path_is_still_an_error(path, collector):
    with case() as channel, pytest.raises(httpx2.ConnectError):
        httpx2.post(collector.origin + path, json={}, auth=("a", "b"), trust_env=False)
    assert channel.fault.kind == "refused"
