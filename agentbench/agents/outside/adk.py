"""Google's Agent Development Kit: an agent, a workflow or an App."""

from collections.abc import AsyncIterator
from copy import deepcopy
from typing import Any

from agentbench.agents.observation import run_of
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, decide, is_a, paused
from agentbench.agents.outside.adk_hooks import HOOKS
from agentbench.agents.outside.messages import EarlierMessage, Message, as_parts, read_history, text_of
from agentbench.errors import AgentbenchError
from agentbench.transcript import Stop
from agentbench.turn_input import Approval, Part, Resume, TurnInput
from agentbench.wire import Reply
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
        yield _AdkSession(runner, history, {} if context is None else context)


class _AdkSession:
    """One ADK session. `state` is the case's context, which is kept equal to the session's state."""

    def __init__(self, runner: Any, history: list[Message], state: dict[str, Any]) -> None:
        self._runner, self._history, self._state = runner, history, state
        self._is_open = False
        self._waiting: list[Any] = []  # long-running calls, which requests for confirmation are too

    async def __call__(self, given: TurnInput) -> Answer:
        from google.genai import types

        if not self._is_open:  # It is opened late, since `given` sets the state after `_start`.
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
        for message in filter(_parts, read_history(self._history)):
            author = runner.agent.name if message.role in ("assistant", "tool") else "user"
            content = {"role": "model" if message.role == "assistant" else "user", "parts": _parts(message)}
            event = Event(invocation_id="history", author=author, content=content)
            await service.append_event(session, event)
        self._is_open = True

    def _answer(self, events: list[Any]) -> Answer:
        said = [(each.author, _text(each)) for each in events if each.is_final_response() and _text(each)]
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
    """Return the limit or filter that an event names, and raise any other error, which ADK only notes."""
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
    """Return a workflow's output, or the result of a tool that ended the turn."""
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


def _parts(message: EarlierMessage) -> list[dict[str, Any]]:
    if call := message.answered:
        response = {"result": message.content}
        return [{"function_response": {"id": call.id, "name": call.name, "response": response}}]
    calls = [{"function_call": {"id": c.id, "name": c.name, "args": c.args}} for c in message.calls]
    return [*map(_part, message.parts), *calls]


def _app(agent: Any) -> Any:
    """Return the App, if there is one. A Runner is not used itself, since its sessions may be real ones."""
    return agent.app if is_a(agent, _RUNNER) else agent if is_a(agent, _APP) else None


def _team(agent: Any) -> list[Any]:
    agents = [app.root_agent if (app := _app(agent)) else agent]
    for member in agents:
        agents += getattr(member, "sub_agents", ())
    return agents


def _tools(agent: Any) -> list[str]:
    """Name the sub-agents' tools. A toolset has no name, and lists its tools only when it runs."""
    tools = [tool for member in _team(agent)[1:] for tool in getattr(member, "tools", ())]
    return [name for tool in tools if (name := getattr(tool, "name", getattr(tool, "__name__", None)))]


ADAPTER = Adapter(
    "Google ADK's agents, App or Runner",
    fits=lambda agent: is_a(agent, _APP, _RUNNER, *_AGENTS),
    start=_start,
    names=lambda agent: [member.name for member in _team(agent)],
    tools=_tools,
    takes=("context", "image", "file", "approve", "resume"),
    hooks=HOOKS,
)
