"""A fixture for each real instrumentation, or stack of them. It writes a case's spans as OTLP JSON."""

import os
from importlib import import_module
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

LOGS = Path(__file__).parents[1] / "logs"


def traced_by(*starts):
    def fixture():
        os.environ["TRACED"] = "yes"  # so the next case gets a process without these patches
        provider, exporter = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        trace.set_tracer_provider(provider)
        for start in starts:
            start()
        yield
        number = len(list(LOGS.iterdir()))  # Cases with a fixture take turns.
        (LOGS / f"{number}.json").write_text(MessageToJson(encode_spans(exporter.get_finished_spans())))

    return fixture


def instrumentor(module, name):
    return lambda: getattr(import_module(module), name)().instrument()


def _openinference_agents():
    from agents import set_tracing_disabled

    set_tracing_disabled(False)
    instrumentor("openinference.instrumentation.openai_agents", "OpenAIAgentsInstrumentor")()


def _pydantic_ai():
    import_module("pydantic_ai").Agent.instrument_all()


def _agent_framework():
    import_module("agent_framework.observability").enable_instrumentation(enable_sensitive_data=True)


_openinference = instrumentor("openinference.instrumentation.openai", "OpenAIInstrumentor")
_langchain = instrumentor("openinference.instrumentation.langchain", "LangChainInstrumentor")
_opentelemetry = instrumentor("opentelemetry.instrumentation.genai.openai", "OpenAIInstrumentor")
_openllmetry = instrumentor("opentelemetry.instrumentation.openai", "OpenAIInstrumentor")

built_in = traced_by()
openinference = traced_by(_openinference)
opentelemetry = traced_by(_opentelemetry)
openllmetry = traced_by(_openllmetry)
langchain = traced_by(_langchain)
langchain_by_opentelemetry = traced_by(
    instrumentor("opentelemetry.instrumentation.genai.langchain", "LangChainInstrumentor"), _opentelemetry
)
langchain_and_sdk = traced_by(_langchain, _openinference)
agents = traced_by(_openinference_agents)
agents_and_sdk = traced_by(_openinference_agents, _openinference)
pydantic_ai = traced_by(_pydantic_ai)
pydantic_ai_and_sdk = traced_by(_pydantic_ai, _openinference, _openllmetry)
agent_framework = traced_by(_agent_framework)
