"""Turns OpenTelemetry on and off. While it is off, nothing is imported and nothing is measured."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from agentbench.errors import UsageError

if TYPE_CHECKING:
    from opentelemetry.logs import LoggerProvider
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

    from agentbench.kernel.records import Outcome
    from agentbench.kernel.services import Service
    from agentbench.kernel.telemetry.recorder import SpanRecorder
    from agentbench.redaction import Redactor

__all__ = ["disable", "enable", "export_from_env"]

Watch = AbstractContextManager[Callable[[Any], None]]  # It gives a function that records the result.

_OFF: Watch = nullcontext(lambda _: None)
_recorder: "SpanRecorder | None" = None


def enable(
    *,
    tracer_provider: "TracerProvider | None" = None,
    meter_provider: "MeterProvider | None" = None,
    logger_provider: "LoggerProvider | None" = None,
) -> None:
    """Record turns, model requests and tool calls with these providers, by default the global ones."""
    global _recorder
    with _needing_the_extra():
        from agentbench.kernel.telemetry.recorder import SpanRecorder

    _recorder = SpanRecorder(tracer_provider, meter_provider, logger_provider)


def disable() -> None:
    global _recorder
    _recorder = None


@contextmanager
def export_from_env(redactor: "Redactor | None" = None) -> Iterator[None]:
    """Export over OTLP/HTTP during the block, if OTEL_EXPORTER_OTLP_ENDPOINT is set. Flush at its end."""
    global _recorder
    if not os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") or os.getenv("OTEL_SDK_DISABLED", "").lower() == "true":
        yield
        return
    with _needing_the_extra():
        from agentbench.kernel.telemetry.export import otlp_providers
        from agentbench.kernel.telemetry.recorder import SpanRecorder

    offset = time.time_ns() - time.monotonic_ns()  # spans keep the real time where a suite fixes the clock
    with otlp_providers() as providers:
        previous, _recorder = (
            _recorder,
            SpanRecorder(*providers, redactor, lambda: offset + time.monotonic_ns()),
        )
        try:
            yield
        finally:
            _recorder = previous


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        hint = 'Install it from the folder of agentbench: pip install ".[otel]"'
        raise UsageError("telemetry needs the extra `otel`", hint=hint) from error


def turn(agent: str | None) -> Watch:
    """Measure a turn of this agent, or of a group if it is None. Pass the Answer to the function."""
    return _recorder.turn(agent) if _recorder else _OFF


def request(service: "Service", body: dict[str, Any]) -> Watch:
    """Measure a model request. Pass the Reply to the function."""
    return _recorder.request(service, body) if _recorder else _OFF


def tool(outcome: "Outcome") -> AbstractContextManager[object]:
    """Measure a tool call. The outcome is read when the block ends."""
    return _recorder.tool(outcome) if _recorder else _OFF
