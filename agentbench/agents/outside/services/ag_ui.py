"""AG-UI, in which the client sends all messages and the state with each run, and reads events."""

from dataclasses import dataclass, field
from typing import Any

from agentbench.agents.outside.messages import Message
from agentbench.agents.outside.services.protocol import (
    ReportedCall,
    ServiceAnswer,
    ServiceProtocol,
    unexpected,
)
from agentbench.channels.sent_results import value_of
from agentbench.transcript import UNOBSERVED, as_text
from agentbench.turn_input import Approval, Part, Resume, TurnInput, chat_content, parts_of
from agentbench.wire import Response, arguments_of


class AgUi(ServiceProtocol):
    takes = ("image", "file", "approve", "resume")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._messages = [self._written(number, said) for number, said in enumerate(self.history)]
        self.reports_calls = True
        self._state: Any = {}
        self._runs = 0
        self._calls: dict[str, ReportedCall] = {}  # those that wait, by their ids
        self._interrupts: list[dict[str, Any]] = []

    def ask(self, given: TurnInput) -> ServiceAnswer:
        self._runs += 1
        body = {"threadId": self.session, "runId": f"{self.session}-run-{self._runs}", "state": self._state}
        messages = list(self._messages)
        if isinstance(given, Approval | Resume):
            body["resume"] = self._resumed(given)
        else:
            messages.append(self._written(len(messages), {"role": "user", "content": chat_content(given)}))
        response = self.post({**body, "messages": messages, "tools": [], "context": [], "forwardedProps": {}})
        run = _RunEvents(self._state)
        run.read(response)
        self._messages = [*messages, *run.messages] if run.snapshot is None else run.snapshot
        self._state, self._interrupts = run.state, run.interrupts
        return self._answer(run, known={said["id"] for said in messages})

    def _written(self, number: int, said: Message) -> Message:
        """Convert a message of Chat Completions."""
        parts = parts_of(said.get("content"))
        texts = [part for part in parts if isinstance(part, str)]
        content = "\n".join(texts) if texts == parts else list(map(_part, parts))
        message = {"id": f"{self.session}-{number}", "role": said["role"], "content": content}
        names = {"tool_calls": "toolCalls", "tool_call_id": "toolCallId"}
        return message | {new: said[old] for old, new in names.items() if old in said}

    def _resumed(self, given: Approval | Resume) -> list[dict[str, Any]]:
        entries = []
        for interrupt in self._interrupts:
            call = self._calls.get(interrupt.get("toolCallId", ""))
            if isinstance(given, Resume):
                payload = given.value
            else:
                payload = {"approved": given.allows(call.name if call else interrupt["reason"])}
                if call:
                    call.is_declined = not payload["approved"]
            entries.append({"interruptId": interrupt["id"], "status": "resolved", "payload": payload})
        return entries

    def _answer(self, run: "_RunEvents", known: set[str]) -> ServiceAnswer:
        """Read the streamed messages, and what only the snapshot has since the user's last message."""
        snapshot = run.snapshot or []
        start = max((index for index, said in enumerate(snapshot) if said["role"] == "user"), default=0)
        later = [said for said in snapshot[start:] if said["id"] not in known]
        calls, steps = self._calls, list[str | ReportedCall](self._calls.values())
        resumed = set(calls)
        for index, said in enumerate([*run.messages, *later]):
            repeated = resumed if index < len(run.messages) else calls  # Servers may use an id twice.
            if said["role"] == "assistant" and said.get("content") and said["content"] not in steps:
                steps.append(said["content"])
            for asked in said.get("toolCalls") or ():
                if asked["id"] not in repeated:
                    name, arguments = asked["function"]["name"], asked["function"]["arguments"]
                    calls[asked["id"]] = ReportedCall(name, arguments_of(arguments))
                    steps.append(calls[asked["id"]])
            if said["role"] == "tool" and (call := calls.get(said["toolCallId"])):
                call.result, call.error = value_of(as_text(said["content"])), said.get("error")
        waiting = {interrupt.get("toolCallId") for interrupt in run.interrupts}
        for id, call in calls.items():
            call.is_waiting = id in waiting and call.result is UNOBSERVED
        self._calls = {id: call for id, call in calls.items() if call.is_waiting}
        reply = next((step for step in reversed(steps) if isinstance(step, str)), "")
        earlier = [step for step in steps if step != reply]
        return ServiceAnswer(reply, earlier, "paused" if run.interrupts else "done")


@dataclass(slots=True)
class _RunEvents:
    """Assembles the events of one run."""

    state: Any
    messages: list[Message] = field(default_factory=list)
    snapshot: list[Message] | None = None  # all messages of the thread, if the service sent them
    interrupts: list[dict[str, Any]] = field(default_factory=list)
    _functions: dict[str, dict[str, str]] = field(default_factory=dict)  # by the ids of their calls

    def read(self, response: Response) -> None:
        for event in response.events or ():
            match event.data:
                case {"type": "RUN_ERROR"}:
                    raise unexpected("the service's run failed", event.data.get("message"))
                case {"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}:
                    raise unexpected("the service's run was cancelled", event.data)
                case {"type": "RUN_FINISHED"}:
                    self.interrupts = (event.data.get("outcome") or {}).get("interrupts") or []
                    return
                case _:
                    self._add(event.data)
        raise unexpected("the service's answer is not a stream of AG-UI that ends in RUN_FINISHED", response)

    def _add(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                message = self._message(event.get("messageId") or self.messages[-1]["id"], event.get("role"))
                message["content"] = message.get("content", "") + (event.get("delta") or "")
            case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
                self._function(event)["arguments"] += event.get("delta") or ""
            case "TOOL_CALL_RESULT":
                result = {"toolCallId": event["toolCallId"], "content": event["content"]}
                self._message(event["messageId"], "tool").update(result)
            case "MESSAGES_SNAPSHOT":
                self.snapshot = event["messages"]
            case "STATE_SNAPSHOT":
                self.state = event["snapshot"]
            case "STATE_DELTA":
                import jsonpatch

                try:
                    self.state = jsonpatch.apply_patch(self.state, event["delta"])
                except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
                    raise unexpected("the service's STATE_DELTA does not fit its state", event) from None

    def _message(self, id: str, role: str | None = None) -> Message:
        message = next((said for said in self.messages if said["id"] == id and role != "tool"), None)
        if message is None:
            self.messages.append(message := {"id": id, "role": role or "assistant"})
        return message

    def _function(self, event: dict[str, Any]) -> dict[str, str]:
        id = event.get("toolCallId") or list(self._functions)[-1]
        if id not in self._functions or event["type"] == "TOOL_CALL_START":
            self._functions[id] = {"name": event["toolCallName"], "arguments": ""}
            call = {"id": id, "type": "function", "function": self._functions[id]}
            self._message(event.get("parentMessageId") or id).setdefault("toolCalls", []).append(call)
        return self._functions[id]


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind, value = ("data", part.base64) if part.is_inline else ("url", part.url)
    source = {"type": kind, "value": value, "mimeType": part.media_type}
    return {"type": "image" if part.kind == "image" else "document", "source": source}
