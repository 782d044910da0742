"""Adds messages to a log. Each request repeats the ones before it, so only what is new is added."""

from collections import Counter
from dataclasses import dataclass

from agentbench.logs.bodies import LoggedRequest, declared_tools, stop_of
from agentbench.logs.records import Log, LoggedCall, LoggedStep, LoggedTurn
from agentbench.logs.shapes import Messages
from agentbench.wire.arguments import normalized
from agentbench.wire.parts import Json, text_of


@dataclass(slots=True)
class _Waiting:
    """Holds a call that has no result yet."""

    id: str  # The messages at hand use this id, which may differ from the call's own.
    call: LoggedCall


class History:
    """Holds the turns of one agent: the log's own, or a sub-agent's, which may be shown the `outer` ones."""

    def __init__(self, log: Log, turns: list[LoggedTurn], outer: "History | None" = None) -> None:
        self.log, self.turns = log, turns
        self.calls: list[LoggedCall] = []
        self._outer_calls: list[LoggedCall] = [*outer.calls, *outer._outer_calls] if outer else []
        self._texts: Counter[str] = outer._texts.copy() if outer else Counter()
        self._prompt: list[Json] = []  # It holds the instructions of the latest request.
        # While a request is read, these are what it has not yet repeated, and its calls that lack a result.
        self._known_calls: list[LoggedCall] = []
        self._known_texts: Counter[str] = Counter()
        self._waiting: list[_Waiting] = []

    def add_step(self, step: LoggedStep) -> None:
        if not self.turns:
            self.turns.append(LoggedTurn(""))
        step.prompt = self._prompt + step.prompt
        self.turns[-1].steps.append(step)
        self.calls += step.calls
        self._texts[step.text.strip()] += 1

    def read(self, request: LoggedRequest) -> str | None:
        """Add the replies and results that are new. Return what the user said after the last reply."""
        log, messages = self.log, request.messages
        note_omissions(log, messages)
        log.tools |= declared_tools(request.tools)
        system = [text_of(m.get("content")) for m in messages.chat if m["role"] in ("system", "developer")]
        instructions = "\n\n".join(filter(None, [request.instructions, *system]))
        log.instructions = log.instructions or instructions
        self._prompt = [{"role": "system", "content": instructions}] if instructions else []
        self._known_calls, self._known_texts = [*self.calls, *self._outer_calls], self._texts.copy()
        self._waiting = []
        users: list[str] = []
        step: LoggedStep | None = None  # Messages of the assistant that follow each other are one reply.
        for said in messages.chat:
            if said["role"] == "assistant":
                step, users = self._read_reply(said, users, step), []
            elif said["role"] == "tool":
                step = None
                self._read_result(said)
            elif said["role"] == "user":
                step = None
                users.append(text_of(said.get("content")))
                if isinstance(said.get("content"), list):
                    log.note("only the text of messages was kept, without images, audio or files")
        return self._joined(users) if users else None

    def _joined(self, users: list[str]) -> str:
        if len(users) > 1:
            self.log.note("user messages in a row were joined into one")
        return "\n\n".join(users)

    def _read_reply(self, said: Json, users: list[str], open_step: LoggedStep | None) -> LoggedStep | None:
        """Add what is new in a message of the model, and return the step that its next message would join."""
        step, new = step_of([said]), []
        for position, call in enumerate(step.calls):
            known = self._take_known(call)
            new += [] if known else [call]
            place = position if open_step is None else len(self._waiting)
            self._waiting.insert(place, _Waiting(call.id, known or call))
        if self._known_texts[text := step.text.strip()] > 0:
            self._known_texts[text] -= 1
            step.text = ""
        is_first_reading = not (self._known_texts or self._known_calls)
        if not (new or step.text or (is_first_reading and not step.calls)):
            return open_step
        if users and len(new) == len(step.calls):
            self.turns.append(LoggedTurn(self._joined(users)))
        step.calls = new
        if open_step is None:
            self.add_step(step)
            return step
        open_step.text = "\n\n".join(filter(None, [open_step.text, step.text]))
        open_step.calls += new
        self.calls += new
        self._texts[text] += 1
        return open_step

    def _take_known(self, call: LoggedCall) -> LoggedCall | None:
        """Find a call that was read before. Frameworks drop and invent ids, so arguments count too."""
        if not (named := [known for known in self._known_calls if known.name == call.name]):
            return None
        same_id = [known for known in named if call.id and known.id == call.id]
        arguments = normalized(call.arguments)
        same = [known for known in same_id or named if normalized(known.arguments) == arguments]
        if found := next(iter(same or same_id), None):
            self._known_calls.remove(found)
        return found

    def _read_result(self, said: Json) -> None:
        """Give a result to the latest reply's first waiting call with its id, since ids may repeat."""
        id, name = str(said.get("tool_call_id") or ""), said.get("name")
        # A request that leaves its history with the provider does not repeat the call.
        waiting = [*self._waiting, *(_Waiting(call.id, call) for call in reversed(self._known_calls))]
        fitting = [each for each in waiting if id and each.id == id] or [
            each
            for each in self._waiting or reversed(waiting)
            if not (id and each.id) and (not name or each.call.name == name)
        ]
        if not fitting:
            self.log.note("a tool result was left out, since no call asked for it")
            self.log.add_gap("the log holds a tool's result without its call", "calls")
            return
        call = fitting[0].call
        self._waiting = [each for each in self._waiting if each.call is not call]
        self._known_calls = [each for each in self._known_calls if each is not call]
        if said.get("content") is not None and not (call.is_error and call.result):
            call.result = text_of(said["content"])
        call.is_error |= bool(said.get("is_error"))


def step_of(messages: list[Json]) -> LoggedStep:
    """Join the messages of one reply."""
    step = LoggedStep()
    for said in messages:
        step.text += text_of(said.get("content"))
        step.stop = stop_of(said.get("finish_reason")) or step.stop
        for call in said.get("tool_calls") or ():
            function = call["function"]
            step.calls.append(LoggedCall(str(call["id"] or ""), str(function["name"]), function["arguments"]))
    return step


def note_omissions(log: Log, messages: Messages) -> None:
    if messages.has_thinking:
        log.note("the model's thinking was left out")
    if messages.has_other_replies:
        log.add_gap("a response has several choices, and the log does not say which was used", "text")
    for part in messages.unread:
        log.note(f"left out: {part}")
        log.add_gap(f"the log holds {part}, which is not read and may hide a call", "calls")
