"""The OpenAI Agents SDK, with its handoffs."""

from collections.abc import Callable, Iterator
from typing import Any

from agentbench.agents.observation import asking, current_run, running
from agentbench.agents.outside.adapter import Adapter, Message, Respond, is_a, text_of
from agentbench.wire import arguments_of, chat


def _start(agent: Any, history: list[Message]) -> Respond:
    from agents import Runner

    items = [item for message in chat.to_chat(history) for item in _items(message)]

    async def respond(text: str) -> str:
        nonlocal agent, items
        result = await Runner.run(agent, [*items, {"role": "user", "content": text}])
        agent, items = result.last_agent, result.to_input_list()  # a handoff lasts
        return text_of(result.final_output)

    return respond


def _items(message: Message) -> Iterator[dict[str, Any]]:
    """The SDK merges calls that share an id, and the model may use one of the history's again."""
    content = text_of(message["content"])
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": f"h_{message['tool_call_id']}", "output": content}
    elif content:
        yield {"type": "message", "role": message["role"], "content": content}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": f"h_{call['id']}", **call["function"]}


def _names(first: Any) -> list[str]:
    agents = [first]
    for agent in agents:
        agents += [other for other in getattr(agent, "handoffs", ()) if not any(other is a for a in agents)]
    return [getattr(agent, "agent_name", None) or agent.name for agent in agents]


async def _before_request(original: Callable[..., Any], **kwargs: Any) -> Any:
    filtered = await original(**kwargs)
    asking(kwargs["agent"].name)
    return filtered


async def _invoke(original: Callable[..., Any], **kwargs: Any) -> Any:
    context = kwargs["context"]
    with running(context.tool_call_id, context.tool_name, arguments_of(kwargs["arguments"])) as run:
        result = await original(**kwargs)
        if result.is_sdk_generated_error:  # as for a time-out
            run.failed(str(result.output))
        run.returned(result.output)
    return result


async def _on_failure(original: Callable[..., Any], **kwargs: Any) -> Any:
    """Here an exception becomes a text for the model."""
    current_run().failed(kwargs["error"])
    return await original(**kwargs)


ADAPTER = Adapter(
    "the OpenAI Agents SDK's Agent",
    fits=lambda agent: is_a(agent, "agents.agent.AgentBase") and hasattr(agent, "handoffs"),
    start=_start,
    names=_names,
    hooks={
        "agents.run_internal.run_loop:maybe_filter_model_input": _before_request,
        "agents.run_internal.tool_execution:_invoke_function_tool_with_metadata": _invoke,
        "agents.tool:maybe_invoke_function_tool_failure_error_function": _on_failure,
    },
)
