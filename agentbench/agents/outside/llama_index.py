"""LlamaIndex's agents, such as FunctionAgent, and its AgentWorkflow."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from copy import deepcopy
from typing import Any

from agentbench.agents.observation import running, speaking
from agentbench.agents.outside.adapter import (
    Adapter,
    Answer,
    Message,
    Respond,
    as_parts,
    is_a,
    paused,
    text_of,
)
from agentbench.errors import CaseError
from agentbench.turn_input import Approval, Part, Resume, TurnInput, parts_of
from agentbench.wire import chat

_AGENT = "llama_index.core.agent.workflow.base_agent"
_WORKFLOW = "llama_index.core.agent.workflow.multi_agent_workflow"


async def _start(agent: Any, history: list[Message], context: Any = None) -> AsyncIterator[Respond]:
    async with aclosing(_Session(agent, history, context)) as session:
        yield session


class _Session:
    """Its `state` is the case's context, and follows the one in the workflow's store."""

    def __init__(self, agent: Any, history: list[Message], state: dict[str, Any] | None) -> None:
        from llama_index.core.workflow import Context

        self._agent, self._context, self._state = agent, Context(agent), state
        self._history = [_message(message) for message in chat.to_chat(history)]
        self._handler: Any = None
        self._events: Any = None
        self._question: Any = None  # the InputRequiredEvent at which the run waits

    async def __call__(self, given: TurnInput) -> Answer:
        if isinstance(given, Approval | Resume):
            self._handler.ctx.send_event(self._response(given))
        else:
            await self._ask(as_parts(given))
        self._question = await self._next_question()
        output: Any = None if self._question else await self._handler
        if self._state is not None:
            self._state.update(await self._context.store.get("state"))
        if self._question:
            return paused(self._question.get("prefix", ""), "approve", "resume", "user")
        return Answer(text_of(output.structured_response or output.response.content))

    async def aclose(self) -> None:
        if self._question:
            await self._handler.cancel_run()
            await self._next_question()

    async def _ask(self, parts: list[Part]) -> None:
        from llama_index.core.llms import ChatMessage

        if self._state is not None and not self._handler:  # only now has `given` set it
            await self._context.store.set("state", deepcopy(self._agent.initial_state | self._state))
        question = ChatMessage(role="user", blocks=[_block(part) for part in parts])
        # A Context drops a memory that it cannot serialize, such as one with an image.
        memory = await self._context.store.get("memory", None) if self._handler else None
        self._handler = self._agent.run(
            user_msg=question, chat_history=self._history, memory=memory, ctx=self._context
        )
        self._events, self._history = self._handler.stream_events(), []

    async def _next_question(self) -> Any:
        from llama_index.core.workflow import InputRequiredEvent

        async for event in self._events:
            if isinstance(event, InputRequiredEvent):
                return event
        return None

    def _response(self, given: Approval | Resume) -> Any:
        """It repeats the question's other fields, by which a tool knows the answer that is meant for it."""
        from llama_index.core.workflow import HumanResponseEvent

        if isinstance(given, Resume):
            value = given.value
        elif isinstance(given.answer, bool):
            value = "yes" if given.answer else "no"
        else:
            hint = "Write `approve: true` or `approve: false`, in a turn for each question."
            raise CaseError("script", "LlamaIndex does not say which tool is asking", hint=hint)
        fields = {key: item for key, item in self._question.items() if key != "prefix"}
        return HumanResponseEvent(**fields | (value if isinstance(value, dict) else {"response": value}))


def _block(part: Part) -> Any:
    from llama_index.core.llms import DocumentBlock, ImageBlock, TextBlock

    if isinstance(part, str):
        return TextBlock(text=part)
    if part.kind == "file":
        return DocumentBlock(data=part.data, title=part.name, document_mimetype=part.media_type)
    return (
        ImageBlock(image=part.data, image_mimetype=part.media_type)
        if part.is_inline
        else ImageBlock(url=part.url)
    )


def _message(message: Message) -> Any:
    from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock

    blocks = [_block(part) for part in parts_of(message["content"])]
    for call in message.get("tool_calls", ()):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        blocks.append(ToolCallBlock(tool_call_id=call["id"], tool_name=name, tool_kwargs=arguments))
    more = {"tool_call_id": message["tool_call_id"]} if message["role"] == "tool" else {}
    return ChatMessage(role=message["role"], blocks=blocks, additional_kwargs=more)


def _names(agent: Any) -> list[str | None]:
    names = [agent.root_agent, *agent.agents] if hasattr(agent, "root_agent") else [agent.name]
    return [_given_name(name) for name in names]


def _given_name(name: str) -> str | None:
    return None if name == "Agent" else name  # its default


def _on_event(original: Callable[..., Any], context: Any, ev: Any) -> Any:
    """An agent writes its input to the stream just before it asks its model."""
    if is_a(ev, "llama_index.core.agent.workflow.workflow_events.AgentInput"):
        speaking(_given_name(ev.current_agent_name))
    return original(context, ev)


async def _call_tool(original: Callable[..., Any], agent: Any, ctx: Any, tool: Any, tool_input: Any) -> Any:
    from workflows.runtime.types.results import WaitingForEvent

    with running("", tool.metadata.name, tool_input, pauses=(WaitingForEvent,)) as run:
        output = await original(agent, ctx, tool, tool_input)
        if not output.is_error:
            run.ran()
            run.returned(output.raw_output)
        elif isinstance(output.exception, TypeError) and not _fits(tool, tool_input):
            run.rejected(output.exception)
        else:
            run.ran()
            run.failed(output.exception or output.content)
    return output


def _fits(tool: Any, arguments: dict[str, Any]) -> bool:
    """LlamaIndex passes on whatever arguments the model sent."""
    schema = tool.metadata.get_parameters_dict()
    return {*schema.get("required", ())} <= arguments.keys() <= schema.get("properties", {}).keys()


ADAPTER = Adapter(
    "LlamaIndex's agents, such as FunctionAgent, and its AgentWorkflow",
    fits=lambda agent: is_a(agent, f"{_AGENT}.BaseWorkflowAgent", f"{_WORKFLOW}.AgentWorkflow"),
    start=_start,
    names=_names,
    takes=("context", "image", "file", "approve", "resume"),
    hooks={
        "workflows.context.context:Context.write_event_to_stream": _on_event,
        f"{_AGENT}:BaseWorkflowAgent._call_tool": _call_tool,
        f"{_WORKFLOW}:AgentWorkflow._call_tool": _call_tool,
    },
)
