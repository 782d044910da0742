"""Microsoft Agent Framework's agents."""

from collections.abc import Iterator
from typing import Any

from agentbench.agents.observation import current_run, run_of, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, decide, is_a, paused
from agentbench.agents.outside.hooks import is_hooked
from agentbench.agents.outside.messages import EarlierMessage, Message, as_parts, read_history
from agentbench.agents.outside.restoring import restored
from agentbench.intercept.patching import Function
from agentbench.turn_input import Approval, Part, Resume, TurnInput
from agentbench.values import as_list

_INVOKE = "agent_framework._tools:FunctionTool._invoke_function"
_TOOL = "agent_framework._tools.FunctionTool"
_WORKFLOW = "agent_framework._workflows._agent.WorkflowAgent"
_EXECUTOR = "agent_framework._workflows._agent_executor.AgentExecutor"
_EVENT = "agent_framework._workflows._events.WorkflowEvent"
# A handoff workflow asks for the user's next message with this. That is no pause.
_USERS_TURN = "agent_framework_orchestrations._handoff.HandoffAgentUserRequest"


def _start(agent: Any, history: list[Message], context: Any = None) -> Iterator[Respond]:
    with restored(*_tools_of([agent, *_members(agent)])):  # they count their calls
        yield _Session(agent, history, context)


class _Session:
    def __init__(self, agent: Any, history: list[Message], context: Any) -> None:
        self._agent, self._session = agent, agent.create_session()
        self._options = {} if context is None else {"function_invocation_kwargs": context}
        self._earlier = [_message(message) for message in read_history(history)]
        self._approvals: list[Any] = []
        self._questions: list[Any] = []  # the `request_info` events at which a workflow waits

    async def __call__(self, given: TurnInput) -> Answer:
        messages, self._earlier = [*self._earlier, self._message_for(given)], []
        # A waiting workflow takes only answers, and refuses the history that a session would add.
        is_waiting = is_a(self._agent, _WORKFLOW) and (self._approvals or self._questions)
        response = await self._agent.run(
            messages, session=None if is_waiting else self._session, **self._options
        )
        self._approvals = [each for each in response.user_input_requests if each.function_call]
        for request in self._approvals:
            run_of(*_call_of(request)).paused()
        if response.user_input_requests:
            return paused()
        sources = [message.raw_representation for message in response.messages]
        self._questions = [each for each in sources if is_a(each, _EVENT) and each.type == "request_info"]
        said = [(message.author_name, message.text) for message in response.messages if _is_answer(message)]
        text = said[-1][1] if said else ""
        if all(is_a(question.data, _USERS_TURN) for question in self._questions):
            return Answer(text, said=said)
        return Answer(text, "paused", said, waits_for=("resume",))

    def _message_for(self, given: TurnInput) -> Any:
        import agent_framework as own

        if isinstance(given, Approval):
            answers = [r.to_function_approval_response(decide(given, *_call_of(r))) for r in self._approvals]
            return own.Message("user", answers)
        if isinstance(given, Resume):
            value = given.value
        else:
            value = [own.Message("user", [_content(part) for part in as_parts(given)])]
            if not self._questions:
                return value[0]
        results = [
            own.Content("function_result", call_id=q.request_id, result=value) for q in self._questions
        ]
        return own.Message("tool", results)


def _members(agent: Any) -> list[Any]:
    """Return the agents of a workflow that serves as an agent."""
    executors = agent.workflow.get_executors_list() if is_a(agent, _WORKFLOW) else ()
    return [executor.agent for executor in executors if is_a(executor, _EXECUTOR)]


def _tools_of(agents: list[Any]) -> list[Any]:
    return [tool for agent in agents for tool in getattr(agent, "default_options", {}).get("tools", ())]


def _is_answer(message: Any) -> bool:
    has_call = any(content.type == "function_call" for content in message.contents)
    return bool(message.role == "assistant" and message.text and not has_call)


def _call_of(content: Any) -> tuple[str, str, Any]:
    """Read a call, or the one in a request for approval or in its answer."""
    call = content.function_call or content
    return call.call_id, call.name, call.arguments


def _content(part: Part) -> Any:
    from agent_framework import Content

    if isinstance(part, str):
        return Content.from_text(part)
    named = {"filename": part.name} if part.kind == "file" else None
    return Content.from_uri(part.url, media_type=part.media_type, additional_properties=named)


def _message(message: EarlierMessage) -> Any:
    import agent_framework as own

    if message.answered:
        return own.Message(
            "tool", [own.Content.from_function_result(message.answered.id, result=message.content)]
        )
    calls = [own.Content.from_function_call(c.id, c.name, arguments=c.arguments) for c in message.calls]
    return own.Message(message.role, [*map(_content, message.parts), *calls])


def _run(original: Function, agent: Any, *args: Any, **kwargs: Any) -> Any:
    speaking(agent.name)
    return original(agent, *args, **kwargs)


async def _invoke_call(original: Function, function_call_content: Any, *args: Any, **kwargs: Any) -> Any:
    """Surround a whole call. The framework turns its exception into a text for the model."""
    from agent_framework import MiddlewareTermination
    from agent_framework.exceptions import UserInputRequiredException

    call = _call_of(function_call_content)
    with running(*call, pauses=(UserInputRequiredException,), signals=(MiddlewareTermination,)) as run:
        result = await original(function_call_content, *args, **kwargs)
        if result.type == "function_result" and is_hooked(_INVOKE):
            run.ran(False)  # This changes nothing if it did.
        if result.type == "function_result" and result.exception:
            run.failed(result.exception)
    return result


async def _invoke_function(original: Function, tool: Any, arguments: Any) -> Any:
    """Surround the function, once its call has passed validation and all middleware."""
    run = current_run(tool.name)
    try:
        result = await original(tool, arguments)
    except Exception as error:
        if not is_a(error, "agent_framework.exceptions.UserInputRequiredException"):
            is_over_its_limit = "has reached its maximum" in str(error)
            run.ran(not is_over_its_limit)
            run.failed(error)
        raise
    run.ran()
    if not any(is_a(item, "agent_framework._types.Content") for item in as_list(result)):
        run.returned(result)
    return result


ADAPTER = Adapter(
    "Microsoft Agent Framework's agents",
    fits=lambda agent: is_a(agent, "agent_framework._agents.BaseAgent"),
    start=_start,
    names=lambda agent: [member.name for member in (agent, *_members(agent))],
    tools=lambda agent: [tool.name for tool in _tools_of(_members(agent)) if is_a(tool, _TOOL)],
    takes=("context", "image", "file", "approve", "resume"),
    hooks={
        "agent_framework._agents:RawAgent.run": _run,
        "agent_framework._tools:_auto_invoke_function": _invoke_call,
        _INVOKE: _invoke_function,
    },
)
