"""LlamaIndex's agents, such as FunctionAgent, and its AgentWorkflow."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from copy import deepcopy
from typing import Any

from agentbench.agents import watching
from agentbench.agents.observation import running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, is_a, paused
from agentbench.agents.outside.messages import EarlierMessage, Message, as_parts, read_history, text_of
from agentbench.errors import CaseError
from agentbench.intercept.patching import Function
from agentbench.turn_input import Approval, Part, Resume, TurnInput

_AGENT = "llama_index.core.agent.workflow.base_agent"
_CALLER = "llama_index.core.agent.workflow.function_agent.FunctionAgent"
_WORKFLOW = "llama_index.core.agent.workflow.multi_agent_workflow"


async def _start(agent: Any, history: list[Message], context: Any = None) -> AsyncIterator[Respond]:
    async with aclosing(_WorkflowSession(agent, history, context)) as session:
        yield session


class _WorkflowSession:
    """One conversation. `state` is the case's context, which is kept equal to the workflow's state."""

    def __init__(self, agent: Any, history: list[Message], state: dict[str, Any] | None) -> None:
        from llama_index.core.workflow import Context

        self._agent, self._context, self._state = agent, Context(agent), state
        self._history = [_message(message) for message in read_history(history)]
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
            self._state.clear()  # A tool may have removed a key.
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

        if self._state is not None and not self._handler:  # `given` has set it by now.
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
        """Build the answer, with the question's other fields, by which the asking tool recognizes it."""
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
    if part.is_inline:
        return ImageBlock(image=part.data, image_mimetype=part.media_type)
    return ImageBlock(url=part.url)


def _message(message: EarlierMessage) -> Any:
    from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock

    calls = [
        ToolCallBlock(tool_call_id=c.id, tool_name=c.name, tool_kwargs=c.arguments) for c in message.calls
    ]
    more = {"tool_call_id": message.answered.id} if message.answered else {}
    return ChatMessage(
        role=message.role, blocks=[*map(_block, message.parts), *calls], additional_kwargs=more
    )


def _names(agent: Any) -> list[str | None]:
    names = [agent.root_agent, *agent.agents] if hasattr(agent, "root_agent") else [agent.name]
    return [_given_name(name) for name in names]


def _tools(agent: Any) -> list[str]:
    """Name the tools of the agents that are reached by a handoff, unless they call them through text."""
    others = [member for name, member in getattr(agent, "agents", {}).items() if name != agent.root_agent]
    return [tool.metadata.name for member in others if is_a(member, _CALLER) for tool in member.tools or ()]


def _given_name(name: str) -> str | None:
    return None if name == "Agent" else name  # its default


def _on_event(original: Function, context: Any, ev: Any) -> Any:
    """Note the speaker, which writes its input to the stream just before it asks its model."""
    if is_a(ev, "llama_index.core.agent.workflow.workflow_events.AgentInput"):
        speaking(_given_name(ev.current_agent_name))
    return original(context, ev)


async def _call_tool(original: Function, agent: Any, ctx: Any, tool: Any, tool_input: Any) -> Any:
    from workflows.runtime.types.results import WaitingForEvent

    with running("", tool.metadata.name, tool_input, pauses=(WaitingForEvent,)) as run:
        if not run.call:
            watching.see_text_call(tool.metadata.name)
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
    """Return whether the arguments' names fit the tool. LlamaIndex passes them on unchecked."""
    schema = tool.metadata.get_parameters_dict()
    return {*schema.get("required", ())} <= arguments.keys() <= schema.get("properties", {}).keys()


ADAPTER = Adapter(
    "LlamaIndex's agents, such as FunctionAgent, and its AgentWorkflow",
    fits=lambda agent: is_a(agent, f"{_AGENT}.BaseWorkflowAgent", f"{_WORKFLOW}.AgentWorkflow"),
    start=_start,
    names=_names,
    tools=_tools,
    takes=("context", "image", "file", "approve", "resume"),
    hooks={
        "workflows.context.context:Context.write_event_to_stream": _on_event,
        f"{_AGENT}:BaseWorkflowAgent._call_tool": _call_tool,
        f"{_WORKFLOW}:AgentWorkflow._call_tool": _call_tool,
    },
)
