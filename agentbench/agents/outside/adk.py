"""Google's Agent Development Kit: an agent, a workflow or an App."""

from collections.abc import AsyncIterator, Iterator
from copy import deepcopy
from typing import Any

from agentbench.agents.observation import run_of
from agentbench.agents.outside.adapter import (
    Adapter,
    Answer,
    Message,
    Respond,
    as_parts,
    decide,
    is_a,
    paused,
    text_of,
)
from agentbench.agents.outside.adk_hooks import HOOKS
from agentbench.errors import AgentbenchError
from agentbench.transcript import Stop
from agentbench.turn_input import Approval, Part, Resume, TurnInput, parts_of
from agentbench.wire import Reply, arguments_of, chat
from agentbench.wire.gemini_reply import FINISHES

_APP = "google.adk.apps.app.App"
_RUNNER = "google.adk.runners.Runner"
_AGENTS = ("google.adk.agents.base_agent.BaseAgent", "google.adk.workflow._base_node.BaseNode")
_CONFIRMATION = "adk_request_confirmation"
_IDS = {"user_id": "user", "session_id": "agentbench"}


async def _start(agent: Any, history: list[Message], context: Any = None) -> AsyncIterator[Respond]:
    from google.adk.runners import InMemoryRunner

    app = _app(agent)
    async with InMemoryRunner(app=app) if app else InMemoryRunner(agent=agent) as runner:
        yield _Session(runner, history, {} if context is None else context)


class _Session:
    """Its `state` is the case's context, and follows the session's own."""

    def __init__(self, runner: Any, history: list[Message], state: dict[str, Any]) -> None:
        self._runner, self._history, self._state = runner, history, state
        self._is_open = False
        self._waiting: list[Any] = []  # long-running calls, which requests for confirmation are too

    async def __call__(self, given: TurnInput) -> Answer:
        from google.genai import types

        if not self._is_open:  # only now has `given` set the state
            await self._open()
        if isinstance(given, Approval | Resume):
            parts = [_response(call, given) for call in self._waiting]
        else:
            parts = [_part(part) for part in as_parts(given)]
        question = types.Content(role="user", parts=parts)
        events = [event async for event in self._runner.run_async(**_IDS, new_message=question)]
        session = await self._runner.session_service.get_session(app_name=self._runner.app_name, **_IDS)
        self._state.clear()
        self._state.update(session.state)
        return self._answer([event for event in events if not event.partial])

    async def _open(self) -> None:
        from google.adk.events import Event

        service, runner = self._runner.session_service, self._runner
        session = await service.create_session(app_name=runner.app_name, state=deepcopy(self._state), **_IDS)
        for role, parts in _contents(self._history):
            is_users = role == "user" and "function_response" not in parts[0]
            author = "user" if is_users else runner.agent.name
            content = {"role": role, "parts": parts}
            await service.append_event(
                session, Event(invocation_id="history", author=author, content=content)
            )
        self._is_open = True

    def _answer(self, events: list[Any]) -> Answer:
        said = [
            (event.author, text) for event in events if event.is_final_response() and (text := _text(event))
        ]
        calls = [(event, call) for event in events for call in event.get_function_calls()]
        self._waiting = [call for event, call in calls if call.id in (event.long_running_tool_ids or ())]
        confirmations = [call for call in self._waiting if call.name == _CONFIRMATION]
        if confirmations:
            self._waiting = confirmations
            for call in confirmations:
                run_of(*_original(call)).paused()
            return paused("", "approve", "resume")
        if events and (stop := _stop_of(events[-1])):
            return Answer(_text(events[-1]), stop, said)
        reply = said[-1][1] if said else _output(events)
        return paused(reply, "resume") if self._waiting else Answer(reply, said=said)


def _stop_of(event: Any) -> Stop | None:
    """ADK ends a turn quietly on an event that holds an error. Raises unless that is a limit or a filter."""
    if not (event.error_code or event.error_message):
        return None
    code = str(getattr(event.error_code, "value", event.error_code or ""))
    if stop := Reply("", finish=FINISHES.get(code.lower())).stop:
        return stop
    raise AgentbenchError(f"its last event is an error: {code} {event.error_message or ''}".strip())


def _text(event: Any) -> str:
    parts = (event.content and event.content.parts) or ()
    return "".join(part.text for part in parts if part.text and not part.thought)


def _output(events: list[Any]) -> str:
    """Gives a workflow's output, or the result of a tool that ended the turn."""
    if not events:
        return ""
    results = events[-1].get_function_responses()
    return text_of(results[-1].response if results else getattr(events[-1], "output", None))


def _original(confirmation: Any) -> tuple[str, str, Any]:
    call = confirmation.args["originalFunctionCall"]
    return call["id"], call["name"], call.get("args", {})


def _response(call: Any, given: Approval | Resume) -> dict[str, Any]:
    if isinstance(given, Approval):
        response = {"confirmed": decide(given, *_original(call))}
    elif call.name == _CONFIRMATION:
        response = {"confirmed": True, "payload": given.value}
    else:
        response = given.value if isinstance(given.value, dict) else {"result": given.value}
    return {"function_response": {"id": call.id, "name": call.name, "response": response}}


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    if part.is_inline:
        return {"inline_data": {"data": part.data, "mime_type": part.media_type}}
    return {"file_data": {"file_uri": part.url, "mime_type": part.media_type}}


def _contents(history: list[Message]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    names: dict[str, str] = {}
    for message in chat.to_chat(history):
        parts = [_part(part) for part in parts_of(message["content"])]
        if message["role"] == "tool":
            id, response = message["tool_call_id"], {"result": message["content"]}
            parts = [{"function_response": {"id": f"h_{id}", "name": names.get(id), "response": response}}]
        for call in message.get("tool_calls", ()):
            names[call["id"]] = name = call["function"]["name"]
            arguments = arguments_of(call["function"]["arguments"])
            parts.append({"function_call": {"id": f"h_{call['id']}", "name": name, "args": arguments}})
        if parts:
            yield "model" if message["role"] == "assistant" else "user", parts


def _app(agent: Any) -> Any:
    """A Runner lends only its App, since its own sessions may be in a real database."""
    return agent.app if is_a(agent, _RUNNER) else agent if is_a(agent, _APP) else None


def _names(agent: Any) -> list[str]:
    agents = [app.root_agent if (app := _app(agent)) else agent]
    for member in agents:
        agents += getattr(member, "sub_agents", ())
    return [member.name for member in agents]


ADAPTER = Adapter(
    "Google ADK's agents, App or Runner",
    fits=lambda agent: is_a(agent, _APP, _RUNNER, *_AGENTS),
    start=_start,
    names=_names,
    takes=("context", "image", "file", "approve", "resume"),
    hooks=HOOKS,
)
