"""Pydantic AI's agents."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from agentbench.agents.observation import asking, current_run, observed_channel, run_of, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Message, decide, is_a, paused, text_of
from agentbench.errors import CaseError
from agentbench.turn_input import Approval, Part, Resume, TurnInput, parts_of
from agentbench.wire import arguments_of, chat


class _Session:
    def __init__(self, agent: Any, history: list[Message], context: Any = None) -> None:
        self._agent, self._deps, self._has_history = agent, context, bool(history)
        self._messages = list(_messages(history))
        self._requests: Any = None  # the calls that wait for approval, or for a result from outside

    async def __call__(self, given: TurnInput) -> Answer:
        from pydantic_ai import DeferredToolRequests
        from pydantic_ai.capabilities import ReinjectSystemPrompt

        if isinstance(given, Approval | Resume):
            turn = {"deferred_tool_results": self._results(given)}
        else:
            turn = {"user_prompt": _content(given)}
        # A run that has a history leaves out the system prompt, as it expects to find it there.
        extra = [ReinjectSystemPrompt()] if self._has_history else None
        result = await self._agent.run(
            **turn, deps=self._deps, message_history=self._messages, capabilities=extra, infer_name=False
        )
        self._messages = result.all_messages()
        if not isinstance(result.output, DeferredToolRequests):
            return Answer(text_of(result.output))
        self._requests = requests = result.output
        for call in (*requests.approvals, *requests.calls):
            run_of(*_call_of(call)).paused()
        return paused("", "resume" if requests.calls else "approve")

    def _results(self, given: Approval | Resume) -> Any:
        from pydantic_ai import DeferredToolResults

        approvals, calls = self._requests.approvals, self._requests.calls
        if isinstance(given, Approval):
            return DeferredToolResults(
                approvals={c.tool_call_id: decide(given, *_call_of(c)) for c in approvals}
            )
        if approvals:
            message = (
                "some calls wait for approval and others for a result, and a turn gives only one of these"
            )
            raise CaseError("script", message)
        return DeferredToolResults(calls={call.tool_call_id: given.value for call in calls})


def _call_of(call: Any) -> tuple[str, str, Any]:
    arguments = call.args if isinstance(call.args, dict) else arguments_of(call.args or "")
    return call.tool_call_id, call.tool_name, arguments


def _content(given: str | list[Part]) -> Any:
    return given if isinstance(given, str) else [_part(part) for part in given]


def _part(part: Part) -> Any:
    from pydantic_ai import BinaryContent, ImageUrl

    if isinstance(part, str):
        return part
    if part.kind == "image" and not part.is_inline:
        return ImageUrl(part.url)
    return BinaryContent(part.data, media_type=part.media_type)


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
        elif role == "user" and isinstance(message["content"], list):
            yield own.ModelRequest([own.UserPromptPart(_content(parts_of(message["content"])))])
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


async def _call_function(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """This runs a tool's own code. A toolset around it may answer in its place, or catch what it raises."""
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred

    run = current_run()
    with run.attempt(ApprovalRequired, CallDeferred):
        run.ran()
        return await original(*args, **kwargs)


@cache
def _observer_class() -> type:
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred

    def around(call: Any) -> Any:
        return running(*_call_of(call), pauses=(ApprovalRequired, CallDeferred))

    class Observer(AbstractCapability):  # type: ignore[misc]
        async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
            asking(ctx.agent and ctx.agent.name)
            return request_context

        async def on_tool_validate_error(self, ctx: Any, *, call: Any, error: Exception, **_: Any) -> Any:
            with around(call) as run:
                run.rejected(error)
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
    start=_Session,
    takes=("context", "image", "file", "approve", "resume"),
    context_type=lambda agent: agent.deps_type,
    names=lambda agent: [agent.name],
    hooks={
        "pydantic_ai.agent:Agent.iter": _iter,
        "pydantic_ai._function_schema:FunctionSchema.call": _call_function,
    },
)
