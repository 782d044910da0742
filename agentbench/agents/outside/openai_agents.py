"""The OpenAI Agents SDK, with its handoffs."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from agentbench.agents.observation import asking, current_run, run_of, running
from agentbench.agents.outside.adapter import Adapter, Answer, Message, decide, is_a, paused, text_of
from agentbench.agents.outside.agent_context import annotated_type
from agentbench.refs import user_trace
from agentbench.turn_input import Approval, Part, parts_of
from agentbench.wire import arguments_of, chat


class _Session:
    def __init__(self, agent: Any, history: list[Message], context: Any = None) -> None:
        self._agent, self._context = agent, context
        self._items = [item for message in chat.to_chat(history) for item in _items(message)]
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
    return item.call_id, item.name, arguments_of(item.arguments or "")


def _content(given: str | list[Part]) -> str | list[dict[str, Any]]:
    return given if isinstance(given, str) else [_part(part) for part in given]


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return {"type": "input_file", "file_data": part.url, "filename": part.name}


def _items(message: Message) -> Iterator[dict[str, Any]]:
    """The SDK merges calls that share an id, and the model may use one of the history's again."""
    content = text_of(message["content"])
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": f"h_{message['tool_call_id']}", "output": content}
    elif isinstance(message["content"], list):
        yield {"type": "message", "role": message["role"], "content": _content(parts_of(message["content"]))}
    elif content:
        yield {"type": "message", "role": message["role"], "content": content}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": f"h_{call['id']}", **call["function"]}


def _team(first: Any) -> list[Any]:
    agents = [first]
    for agent in agents:
        agents += [other for other in getattr(agent, "handoffs", ()) if not any(other is a for a in agents)]
    return agents


def _names(first: Any) -> list[str]:
    return [getattr(agent, "agent_name", None) or agent.name for agent in _team(first)]


def _context_type(first: Any) -> Any:
    """Gives the `T` of `Agent[T]`, or else the one that tools or instructions are annotated with."""
    from agents import RunContextWrapper

    if declared := get_args(getattr(first, "__orig_class__", None)):
        return declared[0]
    agents = [agent for agent in _team(first) if hasattr(agent, "tools")]
    functions = [getattr(tool, "__wrapped__", None) for agent in agents for tool in agent.tools]
    return annotated_type([*functions, *(agent.instructions for agent in agents)], RunContextWrapper)


async def _before_request(original: Callable[..., Any], **kwargs: Any) -> Any:
    filtered = await original(**kwargs)
    asking(kwargs["agent"].name)
    return filtered


async def _run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Reports the calls that wait, also where a function of the user's runs the agent."""
    result = await original(*args, **kwargs)
    for item in result.interruptions:
        run_of(*_call_of(item)).paused()
    return result


async def _invoke(original: Callable[..., Any], **kwargs: Any) -> Any:
    context = kwargs["context"]
    with running(context.tool_call_id, context.tool_name, arguments_of(kwargs["arguments"])) as run:
        result = await original(**kwargs)
        if result.is_sdk_generated_error:  # as for a time-out
            run.failed(str(result.output))
        elif run.call and run.call.error is None:
            run.ran()
        run.returned(result.output)
    return result


async def _on_failure(original: Callable[..., Any], **kwargs: Any) -> Any:
    """Here an exception becomes a text for the model."""
    run, error = current_run(), kwargs["error"]
    is_about_arguments = is_a(error, "agents.exceptions.ModelBehaviorError") and not user_trace(error)
    run.ran(not is_about_arguments)
    run.failed(error)
    return await original(**kwargs)


async def _guard(original: Callable[..., Any], **kwargs: Any) -> Any:
    """A tool's input guardrails stop its call by raising, or by returning a text for the model."""
    context, is_stopped = kwargs["tool_context"], True
    try:
        is_stopped = (refusal := await original(**kwargs)) is not None
    finally:
        if is_stopped:
            run_of(context.tool_call_id, context.tool_name, arguments_of(context.tool_arguments)).ran(False)
    return refusal


ADAPTER = Adapter(
    "the OpenAI Agents SDK's Agent",
    fits=lambda agent: is_a(agent, "agents.agent.AgentBase") and hasattr(agent, "handoffs"),
    start=_Session,
    takes=("context", "image", "file", "approve"),
    context_type=_context_type,
    names=_names,
    hooks={
        "agents.run:AgentRunner.run": _run,
        "agents.run_internal.run_loop:maybe_filter_model_input": _before_request,
        "agents.run_internal.tool_execution:_invoke_function_tool_with_metadata": _invoke,
        "agents.run_internal.tool_execution:_execute_tool_input_guardrails": _guard,
        "agents.tool:maybe_invoke_function_tool_failure_error_function": _on_failure,
    },
)
