"""Reports what the wire lacks: who is asking, and how each call really ended.

Frameworks' hooks and the kernel's monitor call these functions. Outside of a suite's case they do nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from agentbench.agents.coercion import as_received, packed_arguments
from agentbench.agents.import_stubs.calls import is_injected
from agentbench.agents.stubs import json_or, raised_by_stub
from agentbench.channels import Channel, events
from agentbench.channels.answer_tool import AnswerTool
from agentbench.channels.call_lookup import find_call
from agentbench.channels.events import Evidence
from agentbench.errors import AgentbenchError
from agentbench.intercept import current_channel
from agentbench.kernel.scope import holding
from agentbench.refs import describe, user_trace
from agentbench.transcript import UNOBSERVED, Call, as_text
from agentbench.wire import ToolCall, arguments_of

_Errors = tuple[type[BaseException], ...]


class ToolRun:
    """One run of a tool. `call` is None if it serves no call, and then nothing is reported."""

    def __init__(
        self, call: Call | None = None, channel: Channel | None = None, evidence: Evidence = Evidence.ADAPTER
    ) -> None:
        self.call, self._channel, self._evidence = call, channel, evidence
        self._has_succeeded = False  # an attempt has

    def returned(self, result: object, received: object = UNOBSERVED) -> None:
        """Report the result. After `failed` it is ignored, since it is then a text for the model."""
        if self.call and self.call.error is None:
            self._report(events.CallReturned, self._evidence, json_or(result, UNOBSERVED))
            if self.call.received is UNOBSERVED and isinstance(received, Mapping):
                self.received(received)

    def received(self, arguments: Mapping[str, object]) -> None:
        """Report the arguments that the tool's own code gets, without those that its framework adds."""
        if self.call and self._channel:
            schema = self._channel.builder.schema_of(self.call)
            sent = self.call.args if isinstance(self.call.args, dict) else {}
            names = {*sent, *(schema.get("properties") or ())}
            own = _as_json({name: value for name, value in arguments.items() if name in names})
            if names and not own:
                own = packed_arguments(_as_json(arguments), names) or {}
            self._report(events.ArgumentsReceived, as_received(own, schema))

    def failed(self, error: BaseException | str) -> None:
        """Report an error. That does not show that the tool ran, since a guard may have raised it."""
        self._report(failure, self._evidence, error)

    def rejected(self, error: BaseException | str) -> None:
        """Report that the framework did not let the call through to its tool."""
        self.ran(False)
        self.failed(error)

    @contextmanager
    def attempt(self, *pauses: type[BaseException]) -> Iterator["ToolRun"]:
        """Surround the tool itself, inside any filter that may catch its exception or try it again.

        Yield the run to report on. That is a new call's, if the tool has already succeeded for this one.
        """
        if self._has_succeeded and (call := self.call):
            with running_unasked(call.name, call.plugin, call.args, beside=call) as repeat:
                yield repeat
            return
        self._report(events.CallStarted)
        try:
            yield self
            self._has_succeeded = True
        except pauses:
            raise
        except Exception as error:
            if not raised_by_stub(error):  # A stub is there to test the filter, whose result then counts.
                self.failed(error)
            raise

    def ran(self, ran: bool = True) -> None:
        """Report that the tool's own code has started, or has not so far. Once it has, that stands."""
        self._report(events.CallRan, ran)

    def paused(self) -> None:
        """Report that the call waits for approval."""
        self._report(events.CallPaused)

    def declined(self) -> None:
        """Report that the call's approval was refused, and that the framework will not run it."""
        self._report(events.CallDeclined)

    def _report(self, event: Callable[..., events.ConversationEvent], *fields: object) -> None:
        if self.call and self._channel:
            self._channel.report(event(self.call, *fields))


_run: ContextVar[ToolRun | None] = ContextVar("run", default=None)


def observed_channel() -> Channel | None:
    """Return the running case's channel, once a driver has started its agent."""
    channel = current_channel()
    return channel if channel and channel.attribution.is_active else None


def asking(agent: str | None) -> None:
    """Say that this agent is about to make a model request, in this task or thread."""
    if channel := observed_channel():
        channel.report(events.RequestAnnounced())
        channel.attribution.set_speaker(agent)


def speaking(agent: str | None) -> None:
    """Say that this agent makes the model requests of this task or thread from here on."""
    if channel := observed_channel():
        channel.attribution.set_speaker(agent)


def answering_with(tool: str, parameter: str) -> None:
    """Say that the model gives its reply as this argument of this tool, so that this is no call."""
    if channel := observed_channel():
        channel.answer_tool = AnswerTool(tool, parameter)


def naming(wire_name: str, name: str, plugin: str | None) -> None:
    """Say what a tool's name on the wire stands for."""
    if channel := observed_channel():
        channel.attribution.tool_names[wire_name] = name, plugin


def running(
    id: str | None, name: str, arguments: object, *, pauses: _Errors = (), signals: _Errors = ()
) -> AbstractContextManager[ToolRun]:
    """Surround one call of a tool. Its arguments may be JSON text.

    An exception fails the call, unless it is one of the `pauses`, or of the `signals` that steer a framework.
    """

    def find(channel: Channel) -> Call | None:
        return None if id is None else matching_call(channel, id, name, arguments)

    return running_call(find, pauses, signals)


def running_unasked(
    name: str, plugin: str | None, arguments: object, beside: Call | None = None
) -> AbstractContextManager[ToolRun]:
    """Surround a run of a tool that no model asked for. `beside` is the call that it repeats, if any."""
    return running_call(lambda channel: add_unasked_call(channel, name, plugin, arguments, beside))


@contextmanager
def running_call(
    find: Callable[[Channel], Call | None], pauses: _Errors = (), signals: _Errors = ()
) -> Iterator[ToolRun]:
    """Surround a run of a tool, as `running` does, for the call that `find` gives."""
    if not (channel := observed_channel()):
        yield ToolRun()
        return
    with channel.lock:  # Two threads must not take the same call.
        run = ToolRun(find(channel), channel)
        frame = channel.start_call(run.call)
    try:
        with frame, holding(_run, run):
            yield run
    except pauses:
        run.paused()
        raise
    except signals:
        raise
    except Exception as error:
        run.failed(error)
        raise


def run_of(id: str | None, name: str, arguments: object) -> ToolRun:
    """Find a call that the model asked for, to report on it while it is not running."""
    if not (channel := observed_channel()):
        return ToolRun()
    return ToolRun(matching_call(channel, id or "", name, arguments), channel)


def current_run(name: str | None = None) -> ToolRun:
    """Return the running call. With a `name` it has to be that tool's, since one tool may use another."""
    run = _run.get()
    return run if run and run.call and name in (None, run.call.name) else ToolRun()


def matching_call(channel: Channel, id: str, name: str, arguments: object) -> Call | None:
    if arguments is None or isinstance(arguments, str):
        arguments = arguments_of(arguments or "")
    builder, parent = channel.builder, channel.attribution.call
    return find_call(builder.calls, builder.started, parent, id=id, name=name, arguments=arguments)


def add_unasked_call(
    channel: Channel, name: str, plugin: str | None, arguments: object, beside: Call | None = None
) -> Call | None:
    """Add a call for a run that no model asked for. `beside` is the call that it repeats, if any.

    A run inside another call, or of a function that is not known as a tool, is only a side run.
    One that tries a failed run again belongs to the same call.
    """
    builder, outer = channel.builder, channel.attribution.call
    if not builder.transcript.turns or builder.turn.reply is not None:  # The test's own code runs it.
        return None
    arguments = _as_json(arguments) if isinstance(arguments, Mapping) else json_or(arguments, "")
    if not beside and (outer or not builder.has_tool(name)):
        channel.report(events.SideRunSeen(name, plugin, arguments, outer, is_from_framework=True))
        return None
    for call in builder.turn.calls:
        if call.unasked and (call.name, call.args) == (name, arguments) and builder.may_be_retried(call):
            return call
    agent = beside.agent if beside else channel.attribution.speaker
    parent = next((call for call in builder.calls.values() if beside and call.id == beside.parent), None)
    asked = ToolCall("", name, as_text(arguments))
    channel.report(events.CallFound(asked, agent, parent, plugin=plugin, is_unasked=True))
    return builder.calls[asked]


def _as_json(arguments: Mapping[str, object]) -> dict[str, object]:
    own = {name: value for name, value in arguments.items() if not is_injected(name, value)}
    return {name: json_or(value, f"<{type(value).__name__}>") for name, value in own.items()}


def failure(call: Call, evidence: Evidence, error: BaseException | str, text: str = "") -> events.CallFailed:
    """Describe a call that raised or was rejected. `text` replaces an exception's description."""
    if isinstance(error, str):
        return events.CallFailed(call, evidence, error)
    text = text or (str(error) if isinstance(error, AgentbenchError) else describe(error))
    return events.CallFailed(call, evidence, text, raised_by_stub(error), user_trace(error))
