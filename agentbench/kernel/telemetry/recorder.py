"""Makes a span, a duration and log events of each operation."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import logs, metrics, trace

from agentbench import __version__
from agentbench.kernel.records import Answer, Outcome
from agentbench.kernel.scope import current_agent
from agentbench.kernel.services import Service
from agentbench.kernel.telemetry import attributes
from agentbench.kernel.telemetry.attributes import Attributes
from agentbench.redaction import Redactor
from agentbench.wire import Reply

_INFERENCE, _AGENT, _TOOL = "gen_ai.client.inference", "gen_ai.invoke_agent", "gen_ai.execute_tool"
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]


@dataclass(slots=True)
class _Operation:
    family: str  # The names of its metrics and events begin with this.
    labels: Attributes  # These have few distinct values, so metrics may carry them.
    details: Attributes = field(default_factory=dict)
    content: Attributes = field(default_factory=dict)
    failure: str = ""  # the error's message, which may quote content

    def fail(self, kind: str, message: str) -> None:
        self.labels["error.type"], self.failure = kind, message


class SpanRecorder:
    def __init__(
        self,
        tracer_provider: trace.TracerProvider | None,
        meter_provider: metrics.MeterProvider | None,
        logger_provider: logs.LoggerProvider | None,
        redactor: Redactor | None = None,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        self._tracer = trace.get_tracer("agentbench", __version__, tracer_provider)
        self._logger = logs.get_logger("agentbench", __version__, logger_provider)
        meter = metrics.get_meter("agentbench", __version__, meter_provider)
        self._durations = {
            family: meter.create_histogram(
                f"{family}.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS
            )
            for family in (_INFERENCE, _AGENT, _TOOL)
        }
        self._tokens = {
            kind: (
                meter.create_counter(f"{_INFERENCE}.usage.{kind}", "{token}"),
                meter.create_histogram(
                    f"{_INFERENCE}.operation.{kind}", "{token}", explicit_bucket_boundaries_advisory=_TOKENS
                ),
            )
            for kind in ("input_tokens", "output_tokens")
        }
        capture = os.getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower()
        self._content_in_spans = capture in ("true", "span_and_event", "span_only")
        self._content_in_events = capture in ("true", "span_and_event", "event_only")
        self._captures = self._content_in_spans or self._content_in_events
        self._redactor = redactor or Redactor(os.environ)
        self._clock = clock

    @contextmanager
    def turn(self, agent: str | None) -> Iterator[Callable[[Answer], None]]:
        name = "invoke_workflow" if agent is None else "invoke_agent"
        operation = _Operation(_AGENT, {"gen_ai.operation.name": name, "gen_ai.agent.name": agent})

        def record(answer: Answer) -> None:
            if answer.stop != "done":
                operation.fail(answer.stop, f"stopped by {answer.stop}")

        with self._watch(operation, agent):
            yield record

    @contextmanager
    def request(self, service: Service, body: dict[str, Any]) -> Iterator[Callable[[Reply], None]]:
        labels = {"gen_ai.operation.name": "chat", **attributes.of_service(service)}
        content = attributes.request_content(body) if self._captures else {}
        operation = _Operation(_INFERENCE, labels, attributes.of_request(body), content)

        def record(reply: Reply) -> None:
            labels["gen_ai.response.model"] = reply.model
            operation.details |= attributes.of_reply(reply)
            operation.content |= attributes.reply_content(reply) if self._captures else {}
            for kind, (total, each) in self._tokens.items():
                if (count := getattr(reply, kind)) is not None:
                    total.add(count, {**_known(labels), "gen_ai.token.modality": "unknown"})
                    each.record(count, _known(labels))

        with self._watch(operation, labels["gen_ai.request.model"]):
            yield record

    @contextmanager
    def tool(self, outcome: Outcome) -> Iterator[None]:
        # A name that the model made up is content, and would give metrics unbounded labels.
        name = outcome.call.name if outcome.function else "_OTHER"
        labels = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            "gen_ai.agent.name": current_agent.get(),
        }
        operation = _Operation(_TOOL, labels, {"gen_ai.tool.call.id": outcome.call.id or None})
        with self._watch(operation, name):
            yield
            if outcome.error is not None:
                kind = "rejected" if outcome.exception is None else type(outcome.exception).__qualname__
                operation.fail(kind, outcome.error)
            operation.content |= attributes.call_content(outcome) if self._captures else {}

    @contextmanager
    def _watch(self, operation: _Operation, subject: str | None) -> Iterator[None]:
        name = f"{operation.labels['gen_ai.operation.name']} {subject or ''}".strip()
        kind = trace.SpanKind.CLIENT if operation.family == _INFERENCE else trace.SpanKind.INTERNAL
        span = self._tracer.start_span(name, None, kind, _known(operation.labels), start_time=self._clock())
        start = time.perf_counter()
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            try:
                yield
            except BaseException as error:
                operation.fail(str(getattr(error, "status", None) or type(error).__qualname__), str(error))
                raise
            finally:
                self._durations[operation.family].record(
                    time.perf_counter() - start, _known(operation.labels)
                )
                self._finish(operation, span)

    def _finish(self, operation: _Operation, span: trace.Span) -> None:
        now, plain = self._clock(), _known(operation.labels | operation.details)
        content, failure = (
            self._redactor.data(_known(operation.content)),
            self._redactor.text(operation.failure),
        )
        span.set_attributes(plain | content if self._content_in_spans else plain)

        def emit(event: str, severity: logs.SeverityNumber, fields: Attributes, private: Attributes) -> None:
            fields = fields | private if self._content_in_events else fields
            name = f"{operation.family}.{event}"
            self._logger.emit(event_name=name, timestamp=now, severity_number=severity, attributes=fields)

        if operation.family == _INFERENCE:
            emit("operation.details", logs.SeverityNumber.INFO, plain, content)
        if kind := plain.get("error.type"):
            span.set_status(trace.StatusCode.ERROR, failure if self._content_in_spans else None)
            fields = {**plain, "exception.type": kind}
            emit("exception", logs.SeverityNumber.WARN, fields, {"exception.message": failure})
        span.end(now)


def _known(fields: Attributes) -> Attributes:
    return {name: value for name, value in fields.items() if value is not None}
