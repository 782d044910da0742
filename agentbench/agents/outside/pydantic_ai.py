"""Pydantic AI's agents."""

from contextvars import ContextVar
from functools import cache
from typing import Any

from agentbench.agents.observation import asking, current_run, observed_channel, run_of, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, decide, is_a, paused
from agentbench.agents.outside.messages import EarlierMessage, Message, read_history, text_of
from agentbench.errors import CaseError
from agentbench.intercept.patching import Function
from agentbench.kernel.scope import holding
from agentbench.turn_input import Approval, Part, Resume, TurnInput

_call_id: ContextVar[str] = ContextVar("call_id", default="")  # Pydantic AI's id for the running call


class _PydanticAiSession:
    def __init__(self, agent: Any, history: list[Message], context: Any = None) -> None:
        self._agent, self._deps, self._has_history = agent, context, bool(history)
        self._messages = [_message(message) for message in read_history(history)]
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
            decisions = {call.tool_call_id: decide(given, *_call_of(call)) for call in approvals}
            return DeferredToolResults(approvals=decisions)
        if approvals:
            message = "some calls wait for approval and others for a result, and a turn gives only one kind"
            raise CaseError("script", message)
        return DeferredToolResults(calls={call.tool_call_id: given.value for call in calls})


def _call_of(call: Any) -> tuple[str, str, Any]:
    return call.tool_call_id, call.tool_name, call.args


def _content(given: str | list[Part]) -> Any:
    return given if isinstance(given, str) else [_part(part) for part in given]


def _part(part: Part) -> Any:
    from pydantic_ai import BinaryContent, ImageUrl

    if isinstance(part, str):
        return part
    if part.kind == "image" and not part.is_inline:
        return ImageUrl(part.url)
    return BinaryContent(part.data, media_type=part.media_type)


def _message(message: EarlierMessage) -> Any:
    from pydantic_ai import messages as own

    if message.role == "assistant":
        calls = [own.ToolCallPart(call.name, call.arguments, call.id) for call in message.calls]
        return own.ModelResponse([own.TextPart(message.text), *calls] if message.text else calls)
    if call := message.answered:
        return own.ModelRequest([own.ToolReturnPart(call.name, message.text, call.id)])
    if message.role == "user":
        return own.ModelRequest([own.UserPromptPart(_content(message.text_or_parts))])
    return own.ModelRequest([own.SystemPromptPart(message.text)])


def _iter(original: Function, agent: Any, *args: Any, **kwargs: Any) -> Any:
    """Add our observer to a run. Every way to run an agent goes through `iter`."""
    if observed_channel():
        speaking(agent.name)  # a stream is opened in this task, and the hooks run in another
        kwargs["capabilities"] = [*(kwargs.get("capabilities") or ()), _observer_class()()]
    return original(agent, *args, **kwargs)


async def _call_function(original: Function, schema: Any, args_dict: Any, ctx: Any) -> Any:
    """Surround a tool's own code. A toolset around it may answer in its place, or catch what it raises."""
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred

    if ctx.tool_call_id != _call_id.get():  # It is an output function, perhaps of an agent inside a tool.
        return await original(schema, args_dict, ctx)
    with current_run().attempt(ApprovalRequired, CallDeferred) as run:
        run.ran()
        run.received(args_dict)
        result = await original(schema, args_dict, ctx)
        if run.call and run.call.unasked:  # The result of any other is reported as its toolsets leave it.
            run.returned(result)
    return result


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
            with around(call) as run, holding(_call_id, call.tool_call_id):
                result = await handler(args)
                is_wrapped = is_a(result, "pydantic_ai.messages.ToolReturn")
                run.returned(result.return_value if is_wrapped else result, args)
            return result

    return Observer


ADAPTER = Adapter(
    "Pydantic AI's Agent",
    fits=lambda agent: is_a(agent, "pydantic_ai.agent.abstract.AbstractAgent"),
    start=_PydanticAiSession,
    takes=("context", "image", "file", "approve", "resume"),
    context_type=lambda agent: agent.deps_type,
    names=lambda agent: [agent.name],
    hooks={
        "pydantic_ai.agent:Agent.iter": _iter,
        "pydantic_ai._function_schema:FunctionSchema.call": _call_function,
    },
)
