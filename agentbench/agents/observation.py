"""Reports what the wire lacks: who is asking, and how each call really ended.

Frameworks' hooks and the kernel's monitor call these functions. Outside of a suite's case they do nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from agentbench.agents.stubs import raised_by_stub
from agentbench.channels import Channel, events
from agentbench.channels.answer_tool import AnswerTool
from agentbench.channels.call_lookup import find_call
from agentbench.channels.events import Evidence
from agentbench.errors import AgentbenchError
from agentbench.intercept import current_channel
from agentbench.kernel.scope import holding
from agentbench.refs import describe, user_trace
from agentbench.transcript import UNOBSERVED, Call, to_json


@dataclass(slots=True)
class ToolRun:
    """One run of a tool. `call` is None if no model asked for it."""

    call: Call | None = None
    channel: Channel | None = None
    evidence: Evidence = Evidence.ADAPTER

    def returned(self, result: object, received: object = UNOBSERVED) -> None:
        """Reports the result. After `failed` it is ignored, since it is then a text for the model."""
        if not (self.call and self.channel) or self.call.error is not None:
            return
        self.channel.report(events.CallReturned(self.call, self.evidence, _json(result)))
        if (received := _json(received)) is not UNOBSERVED:
            self.channel.report(events.ArgumentsReceived(self.call, received))

    def failed(self, error: BaseException | str) -> None:
        """Reports an error. That does not show that the tool ran, since a guard may have raised it."""
        if self.call and self.channel:
            self.channel.report(failure(self.call, self.evidence, error))

    def rejected(self, error: BaseException | str) -> None:
        """Reports that the framework did not let the call through to its tool."""
        self.ran(False)
        self.failed(error)

    @contextmanager
    def attempt(self, *pauses: type[BaseException]) -> Iterator[None]:
        """Surrounds the tool itself, inside any filter that may catch its exception or try it again."""
        if self.call and self.channel:
            self.channel.report(events.CallStarted(self.call))
        try:
            yield
        except pauses:
            raise
        except Exception as error:
            if not raised_by_stub(error):  # a stub is there to test the filter, whose result then counts
                self.failed(error)
            raise

    def ran(self, ran: bool = True) -> None:
        """Reports that the tool's own code ran, or that it certainly did not. It comes before `returned`."""
        if self.call and self.channel:
            self.channel.report(events.CallRan(self.call, ran))

    def paused(self) -> None:
        """Reports that the call waits for approval."""
        if self.call and self.channel:
            self.channel.report(events.CallPaused(self.call))

    def declined(self) -> None:
        """Reports that the call's approval was refused, and that the framework will not run it."""
        if self.call and self.channel:
            self.channel.report(events.CallDeclined(self.call))


_run: ContextVar[ToolRun | None] = ContextVar("run", default=None)


def observed_channel() -> Channel | None:
    """The running case's channel, once a driver has started its agent."""
    channel = current_channel()
    return channel if channel and channel.attribution.is_active else None


def asking(agent: str | None) -> None:
    """Says that this agent is about to make a model request, in this task or thread."""
    if channel := observed_channel():
        channel.report(events.RequestAnnounced())
        channel.attribution.set_speaker(agent)


def speaking(agent: str | None) -> None:
    """Says that this agent makes the model requests of this task or thread from here on."""
    if channel := observed_channel():
        channel.attribution.set_speaker(agent)


def answering_with(tool: str, parameter: str) -> None:
    """Says that the model gives its reply as this argument of this tool, so that this is no call."""
    if channel := observed_channel():
        channel.answer_tool = AnswerTool(tool, parameter)


def naming(wire_name: str, name: str, plugin: str | None) -> None:
    """Says what a tool's name on the wire stands for."""
    if channel := observed_channel():
        channel.attribution.tool_names[wire_name] = name, plugin


@contextmanager
def running(
    id: str | None, name: str, arguments: object, *, pauses: tuple[type[BaseException], ...] = ()
) -> Iterator[ToolRun]:
    """Surrounds one call of a tool. An exception fails the call, unless it is one of the `pauses`."""
    if not (channel := observed_channel()):
        yield ToolRun()
        return
    with channel.lock:  # or two threads could take the same call
        run = ToolRun(None if id is None else matching_call(channel, id, name, arguments), channel)
        frame = channel.start_call(run.call)
    try:
        with frame, holding(_run, run):
            yield run
    except pauses:
        run.paused()
        raise
    except Exception as error:
        run.failed(error)
        raise


def run_of(id: str | None, name: str, arguments: object) -> ToolRun:
    """Finds a call that the model asked for, to report on it while it is not running."""
    if not (channel := observed_channel()):
        return ToolRun()
    return ToolRun(matching_call(channel, id or "", name, arguments), channel)


def current_run() -> ToolRun:
    return _run.get() or ToolRun()


def matching_call(channel: Channel, id: str, name: str, arguments: object) -> Call | None:
    builder, parent = channel.builder, channel.attribution.call
    return find_call(builder.calls, builder.started, parent, id=id, name=name, arguments=arguments)


def failure(call: Call, evidence: Evidence, error: BaseException | str, text: str = "") -> events.CallFailed:
    """The event for a call that raised or was rejected. `text` replaces the description of an exception."""
    if isinstance(error, str):
        return events.CallFailed(call, evidence, error)
    text = text or (str(error) if isinstance(error, AgentbenchError) else describe(error))
    return events.CallFailed(call, evidence, text, raised_by_stub(error), user_trace(error))


def _json(value: object) -> object:
    """A value that is not JSON counts as not observed. The wire then says what the agent made of it."""
    with suppress(Exception):  # a user's serializer may raise anything
        return value if value is UNOBSERVED else to_json(value)
    return UNOBSERVED
