"""The OpenAI Agents SDK, with its handoffs."""

from collections.abc import Iterator
from typing import Any, get_args

from agentbench.agents.observation import asking, current_run, run_of, running
from agentbench.agents.outside.adapter import Adapter, Answer, decide, is_a, paused
from agentbench.agents.outside.agent_context import annotated_type
from agentbench.agents.outside.messages import EarlierMessage, Message, read_history, text_of
from agentbench.intercept.patching import Function
from agentbench.refs import user_trace
from agentbench.turn_input import Approval, Part


class _RunnerSession:
    def __init__(self, agent: Any, history: list[Message], context: Any = None) -> None:
        self._agent, self._context = agent, context
        self._items = [item for message in read_history(history) for item in _items(message)]
        self._result: Any = None

    async def __call__(self, given: str | list[Part] | Approval) -> Answer:
        from agents import Runner

        if isinstance(given, Approval):
            result = await Runner.run(self._agent, self._decided_state(given))
        else:
            question = {"role": "user", "content": _content(given)}
            result = await Runner.run(self._agent, [*self._items, question], context=self._context)
        self._result = result
        if result.interruptions:
            return paused()
        self._agent, self._items = result.last_agent, result.to_input_list()  # a handoff lasts
        return Answer(text_of(result.final_output))

    def _decided_state(self, approval: Approval) -> Any:
        state = self._result.to_state()
        for item in self._result.interruptions:
            (state.approve if decide(approval, *_call_of(item)) else state.reject)(item)
        return state


def _call_of(item: Any) -> tuple[str, str, Any]:
    return item.call_id, item.name, item.arguments


def _content(given: str | list[Part]) -> str | list[dict[str, Any]]:
    return given if isinstance(given, str) else [_part(part) for part in given]


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return {"type": "input_file", "file_data": part.url, "filename": part.name}


def _items(message: EarlierMessage) -> Iterator[dict[str, Any]]:
    if message.answered:
        yield {"type": "function_call_output", "call_id": message.answered.id, "output": message.text}
    elif message.text:
        yield {"type": "message", "role": message.role, "content": _content(message.text_or_parts)}
    for call in message.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _team(first: Any) -> list[Any]:
    agents = [first]
    for agent in agents:
        others = map(_target, getattr(agent, "handoffs", ()))
        agents += [other for other in others if not any(other is known for known in agents)]
    return agents


def _target(handoff: Any) -> Any:
    """Return the agent behind a `handoff(…)`, where the SDK keeps it."""
    reference = getattr(handoff, "_agent_ref", None)
    return (reference and reference()) or handoff


def _tools(first: Any) -> list[str]:
    """Name the function tools of the agents that are reached by a handoff."""
    tools = [tool for agent in _team(first)[1:] for tool in getattr(agent, "tools", ())]
    return [tool.name for tool in tools if is_a(tool, "agents.tool.FunctionTool")]


def _names(first: Any) -> list[str]:
    return [getattr(agent, "agent_name", None) or agent.name for agent in _team(first)]


def _context_type(first: Any) -> Any:
    """Return the `T` of `Agent[T]`, or else the one that tools or instructions are annotated with."""
    from agents import RunContextWrapper

    if declared := get_args(getattr(first, "__orig_class__", None)):
        return declared[0]
    agents = [agent for agent in _team(first) if hasattr(agent, "tools")]
    functions = [getattr(tool, "__wrapped__", None) for agent in agents for tool in agent.tools]
    return annotated_type([*functions, *(agent.instructions for agent in agents)], RunContextWrapper)


async def _before_request(original: Function, **kwargs: Any) -> Any:
    filtered = await original(**kwargs)
    asking(kwargs["agent"].name)
    return filtered


async def _run(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Report the calls that wait, also where a function of the user's runs the agent."""
    result = await original(*args, **kwargs)
    for item in result.interruptions:
        run_of(*_call_of(item)).paused()
    return result


async def _invoke(original: Function, **kwargs: Any) -> Any:
    context = kwargs["context"]
    with running(context.tool_call_id, context.tool_name, kwargs["arguments"]) as run:
        result = await original(**kwargs)
        if result.is_sdk_generated_error:  # as for a time-out
            run.failed(str(result.output))
        elif run.call and run.call.error is None:
            run.ran()
        run.returned(result.output)
    return result


async def _on_failure(original: Function, **kwargs: Any) -> Any:
    """Report a tool's exception, before the SDK turns it into a text for the model."""
    run, error = current_run(), kwargs["error"]
    is_about_arguments = is_a(error, "agents.exceptions.ModelBehaviorError") and not user_trace(error)
    run.ran(not is_about_arguments)
    run.failed(error)
    return await original(**kwargs)


async def _guard(original: Function, **kwargs: Any) -> Any:
    """Report a call that its input guardrails stop, by raising or by returning a text for the model."""
    context, is_stopped = kwargs["tool_context"], True
    try:
        is_stopped = (refusal := await original(**kwargs)) is not None
    finally:
        if is_stopped:
            run_of(context.tool_call_id, context.tool_name, context.tool_arguments).ran(False)
    return refusal


ADAPTER = Adapter(
    "the OpenAI Agents SDK's Agent",
    fits=lambda agent: is_a(agent, "agents.agent.AgentBase") and hasattr(agent, "handoffs"),
    start=_RunnerSession,
    takes=("context", "image", "file", "approve"),
    context_type=_context_type,
    names=_names,
    tools=_tools,
    hooks={
        "agents.run:AgentRunner.run": _run,
        "agents.run_internal.run_loop:maybe_filter_model_input": _before_request,
        "agents.run_internal.tool_execution:_invoke_function_tool_with_metadata": _invoke,
        "agents.run_internal.tool_execution:_execute_tool_input_guardrails": _guard,
        "agents.tool:maybe_invoke_function_tool_failure_error_function": _on_failure,
    },
)
