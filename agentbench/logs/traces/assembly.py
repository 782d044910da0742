"""Makes one conversation of the spans of a session or a trace."""

from textwrap import shorten

from agentbench.errors import Position
from agentbench.logs.history import History, note_omissions, step_of
from agentbench.logs.records import Log, LoggedCall, LoggedStep, LoggedTurn
from agentbench.logs.traces.duplicates import distinct_spans
from agentbench.logs.traces.spans import Span, mapping
from agentbench.transcript import as_text
from agentbench.wire import arguments_of
from agentbench.wire.parts import first, result_text

_NO_CONTENT = "was traced without its content"
_CALL_REASONS = ("tool_calls", "tool_call", "tool-calls", "tool_use", "function_call")


def assemble(spans: list[Span], start: Position) -> Log:
    """Make a log of the spans. It has no turn unless some request and its reply could be read."""
    earliest = min(spans, key=lambda span: (not span.session, span.start))
    log, groups = Log(start, str(earliest.session or earliest.trace)), distinct_spans(spans)
    _Agent(History(log, log.turns), groups).take(groups[None])
    _note_unseen_calls(log, spans)
    requests = [span for group in groups.values() for span in group if span.kind == "model"]
    if not any(span.request and span.response for span in requests):
        log.turns.clear()
        log.add_gap("the trace holds no request to a model with its reply", "calls")
    return log


def _note_unseen_calls(log: Log, spans: list[Span]) -> None:
    names = {call.name for call in log.calls}
    for span in spans:  # A remote agent's requests have no spans.
        told = step_of(span.response.chat).calls if span.kind == "agent" and span.response else []
        if unseen := [call.name for call in told if call.name not in names]:
            log.add_gap(f"an agent's output has a call of `{unseen[0]}` that no request shows", "calls")


def is_only_setup(spans: list[Span]) -> bool:
    """Say whether the spans only create agents or embed texts, with the HTTP requests that this takes."""
    setup = {span.id for span in spans if span.is_setup}
    return all(span.kind == "other" and (span.id in setup or span.parent in setup) for span in spans)


def lacks_a_parent(spans: list[Span]) -> bool:
    """Say whether a span's parent is missing. A parent is exported last, so the trace has lost its end."""
    ids = {(span.trace, span.id) for span in spans}
    return any(span.parent and (span.trace, span.parent) not in ids for span in spans)


class _Agent:
    """Adds the spans of the agent itself, or of a sub-agent, to its history."""

    def __init__(self, history: History, groups: dict[Span | None, list[Span]]) -> None:
        self._history, self._groups, self._log = history, groups, history.log
        self._run: set[LoggedCall] = set()  # These calls have a tool's span.
        self._last: Span | None = None  # This is the latest request that was answered.
        self._turn_start = 0.0

    def take(self, spans: list[Span]) -> None:
        failed = None
        for span in spans:
            if span.kind == "tool":
                self._take_tool(span)
            elif span.error and not span.response:  # It may be sent again.
                failed = span
            else:
                failed = span if span.error and not (span.response and span.response.calls) else None
                self._take_request(span)
        if failed:
            if failed.request and not failed.response:
                self._history.read(failed.request)
            reason = f"its last request failed: {failed.error}"
            self._log.add_gap(shorten(reason, 300, placeholder=" …"), "calls", "text", "stop", "usage")

    def _take_request(self, span: Span) -> None:
        history, log = self._history, self._log
        if not (span.request and span.response):
            why = f"cannot be read: {span.unreadable}" if span.unreadable else _NO_CONTENT
            log.add_gap(f"a request to a model {why}", "calls", "text", "stop")
        user = history.read(span.request) if span.request else None
        if user is not None and self._starts_turn(span, user):
            history.turns.append(LoggedTurn(user))
            self._turn_start = span.start
        step = LoggedStep()
        if span.response:
            note_omissions(log, span.response)
            step = step_of([said for said in span.response.chat if said["role"] == "assistant"])
            if not step.calls and _asks_for_call(span):
                log.add_gap("a reply asked for a call that its span does not hold", "calls")
        step.agent, step.usage, step.seconds = span.agent, span.usage, span.seconds
        step.prompt = [{"role": "user", "content": user}] if user else []
        history.add_step(step)
        if span.end and self._turn_start:
            history.turns[-1].seconds = span.end - self._turn_start
        self._last = span

    def _starts_turn(self, span: Span, user: str) -> bool:
        """Say whether a user's message starts a turn. An agent also writes such messages, to hand work on."""
        last, turns = self._last, self._history.turns
        if last is None or last.trace != span.trace:
            return True
        is_answered = not turns[-1].steps[-1].calls
        has_history = span.request and any(said["role"] == "assistant" for said in span.request.messages.chat)
        return is_answered and last.agent == span.agent and bool(has_history or user != turns[-1].user)

    def _take_tool(self, span: Span) -> None:
        if not (call := self._call_of(span)):
            arguments = as_text({} if span.arguments is None else span.arguments)
            call = LoggedCall(span.call_id, span.name, arguments)
            self._history.add_step(LoggedStep(calls=[call], agent=span.agent, usage=None))
            if not isinstance(span.arguments, dict):
                self._log.add_gap(f"a call of `{span.name}` was traced without its arguments", "calls")
        self._run.add(call)
        result, failed = _outcome(span)
        call.is_error, call.ran, call.seconds = failed, not failed, span.seconds
        call.result = call.result if result is None else result
        if inner := self._groups.get(span):
            turns: list[LoggedTurn] = []
            _Agent(History(self._log, turns, self._history), self._groups).take(inner)
            call.steps += [step for turn in turns for step in turn.steps]

    def _call_of(self, span: Span) -> LoggedCall | None:
        """Find the call that a tool's span ran. The tool may have got other arguments than the model sent."""
        steps = self._history.turns[-1].steps if self._history.turns else []
        latest = next((step.calls for step in reversed(steps) if step.usage), [])
        calls = [*latest, *reversed(self._history.calls)]
        named = [call for call in calls if span.name in (call.name, call.name.partition("-")[2])]
        free = [call for call in named if call not in self._run]
        if span.call_id and (same := [call for call in [*free, *named] if call.id == span.call_id]):
            return same[0]
        free = [call for call in free if call in latest or call.result is None]
        same = [call for call in free if arguments_of(call.arguments) == span.arguments]
        return next(iter(same or [call for call in free if call in latest]), None)


def _asks_for_call(span: Span) -> bool:
    reasons = (str(said.get("finish_reason")).lower() for said in span.response.chat) if span.response else ()
    return span.asks_for_call or any(reason in _CALL_REASONS for reason in reasons)


def _outcome(span: Span) -> tuple[str | None, bool]:
    """Return a tool's result as text, and whether it failed. LangChain and MCP wrap a result, and mark it."""
    if span.error:
        return str(span.error), True
    fields = mapping(span.result)
    message = mapping(first(fields, "kwargs", "data")) or fields
    if "tool_call_id" in message:
        return result_text(message.get("content")), message.get("status") == "error"
    return None if span.result is None else as_text(span.result), fields.get("isError") is True
