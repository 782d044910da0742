"""Builds a transcript from events. No other code writes to one."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from agentbench.channels import events
from agentbench.channels.call_lookup import has_arguments
from agentbench.channels.events import CallFailed, CallReturned, ConversationEvent, Evidence, StubRaised
from agentbench.channels.sent_results import is_failure, is_unknown_tool, value_of
from agentbench.channels.turn_ending import Choice, choices_of, mark_answers, stop_of, unread_ending_of
from agentbench.refs import describe, user_trace
from agentbench.transcript import (
    MAX_RESULT_CHARACTERS,
    UNOBSERVED,
    Call,
    Gap,
    Message,
    ModelCall,
    SentRequest,
    Tool,
    Transcript,
    Turn,
    as_text,
)
from agentbench.values import sum_if_known
from agentbench.wire import ToolCall, arguments_of
from agentbench.wire.formats import instructions_of


class TranscriptBuilder:
    """Writes the transcript from the events given to `add`. Its other public members only read."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.calls: dict[ToolCall, Call] = {}  # by the part of a reply that asked for each
        self.started: set[str] = set()  # the ids of the calls that were seen to start
        self.requests = self.announced_requests = 0
        self.last_speaker: str | None = None  # the latest agent to ask a model from outside of a tool
        self._evidence: dict[str, Evidence] = {}  # for each call's outcome, by its id
        self._stub_errors: list[StubRaised] = []  # since the latest reply
        self._round = 0
        self._choices: dict[int, list[Choice]] = {}  # of the agent's own replies in this turn, by their round
        self._limit: events.LimitReached | None = None  # one that was reached after the last of them
        self._unanswered: dict[int, ModelCall] = {}  # by the `id` of the request
        self._running: dict[str, tuple[Call, float]] = {}  # each with the time of its start, by its id
        self._framework_runs: list[Call] = []  # this turn's side runs that only a framework has reported

    @property
    def turn(self) -> Turn:
        return self.transcript.turns[-1]

    def add(self, event: ConversationEvent) -> None:
        """Apply an event to the transcript, or ignore it if it says nothing about that."""
        if handler := _HANDLERS.get(type(event)):
            handler(self, event)

    def has_tool(self, name: str) -> bool:
        return any(tool.name == name for tool in self.transcript.tools)

    def schema_of(self, call: Call) -> dict[str, Any]:
        for tool in self.transcript.tools:
            if tool.name == call.name and tool.plugin == call.plugin:
                return tool.parameters
        return {}

    def may_be_retried(self, call: Call) -> bool:
        """Tell whether the call has failed, in this turn and since the model was last asked."""
        is_recent = all(asked.round <= call.round for asked in self.turn.model_calls[-1:])
        is_in_turn = call.resumed_in == len(self.transcript.turns) - 1 or call in self.turn.calls
        return call.error is not None and is_recent and is_in_turn

    def _start_outside(self, event: events.OutsideAgentStarted) -> None:
        self.transcript.is_outside, self.transcript.shows_calls = True, event.is_watched
        self.transcript.reports_calls = event.reports_calls

    def _start_turn(self, event: events.TurnStarted) -> None:
        self.transcript.turns.append(Turn(event.user))
        self._choices.clear()
        self._framework_runs.clear()
        self._limit = None
        self.announced_requests = min(
            self.announced_requests, self.requests
        )  # A chat outlives a failed turn.

    def _answer_pause(self, _: events.PauseAnswered) -> None:
        for turn in self.transcript.turns[-2:-1]:
            turn.resumed = True

    def _set_user(self, event: events.UserMessageFound) -> None:
        self.turn.user = event.user

    def _add_tools(self, event: events.ToolsFound) -> None:
        """Add the new tools. An offered one replaces one that was known only by name."""
        known = {(tool.plugin, tool.name) for tool in self.transcript.tools if tool.parameters}
        if new := {(t.plugin, t.name): t for t in event.tools if (t.plugin, t.name) not in known}:
            names = {*new, *((None, name) for _, name in new)}
            old = [t for t in self.transcript.tools if t.parameters or (t.plugin, t.name) not in names]
            self.transcript.tools = [*old, *new.values()]

    def _expect_request(self, _: events.RequestAnnounced) -> None:
        self.announced_requests += 1

    def _add_request(self, event: events.RequestMade) -> None:
        self.requests += 1
        self.transcript.offered.setdefault(event.request.agent, {}).update(event.request.tools)
        self.transcript.shows_calls |= bool(event.request.tools)
        if not event.request.parent:
            self.last_speaker = event.request.agent
            turn = len(self.transcript.turns) - 1
            self.transcript.requests.append(SentRequest(turn, self.last_speaker, event.wire.NAME, event.body))
        if self.turn.request is UNOBSERVED and event.is_whole:
            self.turn.request = event.body
        asked = self._unanswered[id(event.request)] = self._add_model_call(event.request)
        asked.instructions = instructions_of(event.wire, event.body)

    def _add_model_call(self, request: events.ModelRequest) -> ModelCall:
        parent = request.parent.id if request.parent else None
        self.turn.model_calls.append(call := ModelCall(self._round + 1, request.agent, parent, request.tools))
        return call

    def _answer_model_call(self, event: events.ReplyReceived) -> None:
        call = self._unanswered.pop(id(event.request), None) or self._add_model_call(event.request)
        call.round, call.seconds, call.reasoning = self._round, event.seconds, event.reply.reasoning
        call.input_tokens, call.output_tokens = event.reply.input_tokens, event.reply.output_tokens

    def _add_reply(self, event: events.ReplyReceived) -> None:
        self._round += 1
        self._answer_model_call(event)
        turn, request, reply = self.turn, event.request, event.reply
        agent, parent = request.agent, request.parent.id if request.parent else None
        if reply.text:
            # An agent that serves as a tool has answered once it stops calling.
            final = bool(request.parent and agent != request.parent.agent and not reply.calls)
            turn.messages.append(Message(reply.text, self._round, agent, parent, final))
        for asked in reply.calls:
            self._add_call(asked, request.tools.get(asked.name) or Tool(asked.name), agent, parent)
            if asked.hosted and not asked.needs_approval:  # the model had its result before it went on
                self._round += 1
        self.transcript.shows_calls |= bool(reply.calls)
        if not parent:
            self._stub_errors.clear()
            self._choices[self._round], self._limit = choices_of(reply, event.stop), None
        usage = turn.usage
        usage.model_calls += 1
        usage.input_tokens = sum_if_known(usage.input_tokens, reply.input_tokens)
        usage.output_tokens = sum_if_known(usage.output_tokens, reply.output_tokens)
        usage.cost = sum_if_known(usage.cost, event.cost)

    def _add_step(self, event: events.StepReported) -> None:
        self._round += 1
        if event.text:
            self.turn.messages.append(Message(event.text, self._round, event.agent))
        if event.call:
            call = Call(event.call, event.args, self._round, f"c{len(self.calls) + 1}", agent=event.agent)
            self.calls[ToolCall(call.id, call.name, "")] = call
            self.turn.calls.append(call)

    def _add_found_call(self, event: events.CallFound) -> None:
        self._round += not event.is_parallel
        parent = event.parent.id if event.parent else None
        self._add_call(event.asked, Tool(event.asked.name, event.plugin), event.agent, parent)
        self.calls[event.asked].unasked = event.is_unasked
        self._drop_framework_run(self.calls[event.asked])

    def _add_side_run(self, event: events.SideRunSeen) -> None:
        run = Call(
            event.name, event.arguments, self._round + 1, plugin=event.plugin, error=event.error, ran=True
        )
        if event.parent:
            run.parent, run.agent = event.parent.id, event.parent.agent
        if event.is_from_framework:
            self._framework_runs.append(run)
        elif run.error is None:
            self._drop_framework_run(run)
        self.turn.side_runs.append(run)

    def _drop_framework_run(self, run: Call) -> None:
        """Count a run once, if first its framework and now its watched function have reported it."""
        for earlier in reversed(self._framework_runs):
            is_alike = not isinstance(earlier.args, dict) or has_arguments(run, earlier.args)
            if run.parent and (earlier.name, earlier.parent) == (run.name, run.parent) and is_alike:
                self._framework_runs.remove(earlier)
                self.turn.side_runs.remove(earlier)
                return

    def _add_call(self, asked: ToolCall, tool: Tool, agent: str | None, parent: str | None) -> None:
        id, arguments = f"c{len(self.calls) + 1}", arguments_of(asked.arguments)
        call = self.calls[asked] = Call(tool.name, arguments, self._round, id, tool.plugin, agent, parent)
        self.turn.calls.append(call)

    def _add_gap(self, event: events.NotSeen) -> None:
        for part in event.parts:
            self.transcript.gaps.setdefault(part, Gap(event.reason, event.hint))

    def _start_call(self, event: events.CallStarted) -> None:
        call = event.call
        self.started.add(call.id)
        self._running[call.id] = call, perf_counter()
        if call.error is not None:
            if call.ran:
                arguments = call.args if call.received is UNOBSERVED else call.received
                self._add_side_run(events.SideRunSeen(call.name, call.plugin, arguments, call, call.error))
            call.error, call.error_by_stub, call.trace = None, False, ""
            del self._evidence[call.id]

    def _set_ran(self, event: events.CallRan) -> None:
        call = event.call
        if event.ran and not call.ran:
            self._end_pause(call)
        call.ran = call.ran or event.ran

    def _set_seconds(self, event: events.CallTimed) -> None:
        event.call.seconds = event.seconds

    def _pause_call(self, event: events.CallPaused) -> None:
        """Mark a call as waiting. One that paused itself has not run, since the frameworks start it anew."""
        event.call.approval, event.call.ran = "waiting", False

    def _decline_call(self, event: events.CallDeclined) -> None:
        self._end_pause(event.call)
        event.call.approval, event.call.ran = "declined", bool(event.call.ran)

    def _end_pause(self, call: Call) -> None:
        """Note that a call no longer waits. One from an earlier turn goes on in this one."""
        *earlier, _ = self.transcript.turns
        for turn in earlier:
            for own in turn.calls:
                if own is call:
                    turn.resumed |= call.approval == "waiting"
                    call.resumed_in = call.resumed_in if call.ran else len(earlier)
        call.approval = None

    def _set_received(self, event: events.ArgumentsReceived) -> None:
        event.call.received = event.arguments

    def _set_outcome(self, event: CallReturned | CallFailed) -> None:
        """Set a call's result or error, unless better evidence has. On a tie the first failure stands."""
        call, known = event.call, self._evidence.get(event.call.id, 0)
        if (running := self._running.pop(call.id, None)) and event.evidence > Evidence.INFERENCE:
            call.seconds = perf_counter() - running[1]
        if event.evidence < known or (event.evidence == known and call.error is not None):
            return
        if call.approval == "declined":
            return
        if call.approval == "waiting":  # It went on, and nobody saw whether it was approved.
            self._end_pause(call)
            call.ran = call.ran or None
        if isinstance(event, CallReturned) and event.evidence != Evidence.KERNEL and _is_too_large(event):
            limit = f"the limit of {MAX_RESULT_CHARACTERS:,} characters"
            event = CallFailed(call, event.evidence, f"`{call.name}` returned more than {limit}")
        self._evidence[call.id] = event.evidence
        call.returned = isinstance(event, CallReturned) and event.evidence > Evidence.WIRE
        if isinstance(event, CallReturned):
            call.result, call.result_text = event.result, event.text
            call.error, call.error_by_stub, call.trace = None, False, ""
        else:
            call.result, call.result_text = UNOBSERVED, None
            call.error, call.error_by_stub, call.trace = event.error, event.by_stub, event.trace

    def _read_result(self, event: events.ResultSent) -> None:
        """Take a call's outcome from the text that went to the model, unless it is known better."""
        call, text = event.call, event.result.content
        known = self._evidence.get(call.id, Evidence.WIRE)
        if call.error is not None or (call.has_ended and known != Evidence.FUNCTION):
            return
        failed, value = is_failure(event.result), value_of(text)
        if raised := next((r for r in self._stub_errors if self._explains(r, event, failed)), None):
            self._stub_errors.remove(raised)
            self._set_outcome(CallFailed(call, max(known, Evidence.STUB), raised.message, by_stub=True))
        elif failed or not self.has_tool(call.name) or is_unknown_tool(event.result, call.name):
            self._set_outcome(CallFailed(call, known, text))
        elif not call.has_ended or (value == call.result and isinstance(value, str | list | dict)):
            self._set_outcome(CallReturned(call, known, value, text))

    def _explains(self, raised: StubRaised, sent: events.ResultSent, failed: bool) -> bool:
        """Say whether a stub's exception came from this call's tool, or from a function that it uses."""
        if raised.function == sent.call.name and has_arguments(sent.call, raised.arguments):
            return True
        is_a_tool = any(call.name == raised.function for call in self.turn.calls)
        return not is_a_tool and (failed or raised.message in sent.result.content)

    def _keep_stub_error(self, event: StubRaised) -> None:
        self._stub_errors.append(event)

    def _mark_answers(self, event: events.AnswersGiven) -> None:
        mark_answers(self.turn, event.answers, self._round + 1)

    def _keep_limit(self, event: events.LimitReached) -> None:
        self._limit = event

    def _abort_turn(self, _: events.AgentRaised) -> None:
        resumed = self.transcript.resumed_in(len(self.transcript.turns) - 1)
        self.turn.aborted = any(call.error is not None for call in [*resumed, *self.turn.calls])

    def _add_time(self, event: events.TimeSpent) -> None:
        if self.transcript.turns:  # setting up belongs to no turn
            self.turn.usage.seconds += event.seconds
        waiting = event.call.id if event.call else None
        while waiting in self._running:  # The calls around it would have waited too.
            call, start = self._running[waiting]
            self._running[waiting], waiting = (call, start - event.seconds), call.parent

    def _note_first_token(self, event: events.FirstTokenCame) -> None:
        if self.turn.usage.first_token_seconds is None:
            self.turn.usage.first_token_seconds = round(event.seconds, 3)

    def _end_turn(self, event: events.TurnEnded) -> None:
        turn = self.turn
        turn.reply, turn.stop, turn.state = event.reply, event.stop, event.state or {}
        if event.raised:
            turn.raised, turn.trace, turn.aborted = describe(event.raised), user_trace(event.raised), False
        if turn.stop == "done" and self._limit and self._limit.text == event.reply and not event.raised:
            turn.stop = self._limit.stop
        if turn.stop == "done":
            turn.stop = stop_of(turn, self._choices)
        if turn.stop == "done" and not event.raised and (unread := unread_ending_of(turn, self._choices)):
            reason = f"the model's last reply has {unread}, so it may not be complete"
            self.transcript.gaps.setdefault("stop", Gap(reason))

    def _run_out_of_turns(self, _: events.TurnsRanOut) -> None:
        if self.turn.stop == "done":
            self.turn.stop = "max_turns"

    def _add_finding(self, event: events.CriterionJudged) -> None:
        judged = self.transcript if event.turn is None else self.transcript.turns[event.turn]
        judged.findings[event.criterion] = event.finding


_HANDLERS: dict[type[ConversationEvent], Callable[[TranscriptBuilder, Any], None]] = {
    events.OutsideAgentStarted: TranscriptBuilder._start_outside,
    events.TurnStarted: TranscriptBuilder._start_turn,
    events.PauseAnswered: TranscriptBuilder._answer_pause,
    events.UserMessageFound: TranscriptBuilder._set_user,
    events.ToolsFound: TranscriptBuilder._add_tools,
    events.RequestAnnounced: TranscriptBuilder._expect_request,
    events.RequestMade: TranscriptBuilder._add_request,
    events.ReplyReceived: TranscriptBuilder._add_reply,
    events.StepReported: TranscriptBuilder._add_step,
    events.NotSeen: TranscriptBuilder._add_gap,
    events.CallFound: TranscriptBuilder._add_found_call,
    events.SideRunSeen: TranscriptBuilder._add_side_run,
    events.CallStarted: TranscriptBuilder._start_call,
    events.CallRan: TranscriptBuilder._set_ran,
    events.CallTimed: TranscriptBuilder._set_seconds,
    events.CallPaused: TranscriptBuilder._pause_call,
    events.CallDeclined: TranscriptBuilder._decline_call,
    events.ArgumentsReceived: TranscriptBuilder._set_received,
    events.CallReturned: TranscriptBuilder._set_outcome,
    events.CallFailed: TranscriptBuilder._set_outcome,
    events.ResultSent: TranscriptBuilder._read_result,
    events.StubRaised: TranscriptBuilder._keep_stub_error,
    events.AnswersGiven: TranscriptBuilder._mark_answers,
    events.LimitReached: TranscriptBuilder._keep_limit,
    events.AgentRaised: TranscriptBuilder._abort_turn,
    events.TimeSpent: TranscriptBuilder._add_time,
    events.FirstTokenCame: TranscriptBuilder._note_first_token,
    events.TurnEnded: TranscriptBuilder._end_turn,
    events.TurnsRanOut: TranscriptBuilder._run_out_of_turns,
    events.CriterionJudged: TranscriptBuilder._add_finding,
}


def _is_too_large(event: CallReturned) -> bool:
    return event.result is not UNOBSERVED and len(event.text or as_text(event.result)) > MAX_RESULT_CHARACTERS
