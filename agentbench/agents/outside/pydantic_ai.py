"""Pydantic AI's agents."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from agentbench.agents.observation import asking, observed_channel, running, speaking
from agentbench.agents.outside.adapter import Adapter, Message, Respond, is_a, text_of
from agentbench.wire import arguments_of, chat


def _start(agent: Any, history: list[Message]) -> Respond:
    messages = list(_messages(history))

    async def respond(text: str) -> str:
        nonlocal messages
        from pydantic_ai.capabilities import ReinjectSystemPrompt

        # A run that has a history leaves out the system prompt, as it expects to find it there.
        extra = [ReinjectSystemPrompt()] if history else None
        result = await agent.run(text, message_history=messages, capabilities=extra, infer_name=False)
        messages = result.all_messages()
        return text_of(result.output)

    return respond


def _messages(history: list[Message]) -> Iterator[Any]:
    from pydantic_ai import messages as own

    names: dict[str, str] = {}
    for message in chat.to_chat(history):
        role, content = message["role"], text_of(message["content"])
        calls = [(call["id"], call["function"]) for call in message.get("tool_calls", ())]
        names |= {id: function["name"] for id, function in calls}
        if role == "assistant":
            asked = [own.ToolCallPart(function["name"], function["arguments"], id) for id, function in calls]
            yield own.ModelResponse([*([own.TextPart(content)] if content else []), *asked])
        elif role == "tool":
            id = message["tool_call_id"]
            yield own.ModelRequest([own.ToolReturnPart(names.get(id, ""), content, id)])
        else:
            yield own.ModelRequest(
                [(own.UserPromptPart if role == "user" else own.SystemPromptPart)(content)]
            )


def _iter(original: Callable[..., Any], agent: Any, *args: Any, **kwargs: Any) -> Any:
    """Every way to run an agent goes through `iter`."""
    if observed_channel():
        speaking(agent.name)  # a stream is opened in this task, and the hooks run in another
        kwargs["capabilities"] = [*(kwargs.get("capabilities") or ()), _observer_class()()]
    return original(agent, *args, **kwargs)


@cache
def _observer_class() -> type:
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred

    def around(call: Any) -> Any:
        arguments = call.args if isinstance(call.args, dict) else arguments_of(call.args or "")
        return running(call.tool_call_id, call.tool_name, arguments, pauses=(ApprovalRequired, CallDeferred))

    class Observer(AbstractCapability):  # type: ignore[misc]
        async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
            asking(ctx.agent and ctx.agent.name)
            return request_context

        async def on_tool_validate_error(self, ctx: Any, *, call: Any, error: Exception, **_: Any) -> Any:
            with around(call):
                raise error

        async def wrap_tool_execute(self, ctx: Any, *, call: Any, args: Any, handler: Any, **_: Any) -> Any:
            with around(call) as run:
                result = await handler(args)
                is_wrapped = is_a(result, "pydantic_ai.messages.ToolReturn")
                run.returned(result.return_value if is_wrapped else result, args)
            return result

    return Observer


ADAPTER = Adapter(
    "Pydantic AI's Agent",
    fits=lambda agent: is_a(agent, "pydantic_ai.agent.abstract.AbstractAgent"),
    start=_start,
    names=lambda agent: [agent.name],
    hooks={"pydantic_ai.agent:Agent.iter": _iter},
)
