"""Strands' Agent. It holds its conversation itself, so it is put back as it was after each case."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any
from weakref import WeakSet

from agentbench.agents.observation import current_run, observed_channel, run_of, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, is_a, paused
from agentbench.agents.outside.messages import EarlierMessage, Message, as_parts, read_history, text_of
from agentbench.agents.outside.restoring import restored
from agentbench.errors import CaseError
from agentbench.intercept.patching import Function
from agentbench.turn_input import Approval, Part, Resume, TurnInput

_watched: WeakSet[Any] = WeakSet()


def _start(agent: Any, history: list[Message], context: Any = None) -> Iterator[Respond]:
    from strands.telemetry import EventLoopMetrics

    _watch(agent)  # first, so that putting its hooks back keeps ours
    with restored(agent, agent.conversation_manager, agent.callback_handler, agent.hooks):
        agent.load_snapshot(agent.take_snapshot(preset="session"))  # now it works on copies
        if manager := agent._session_manager:
            _detach(agent, manager)
        agent.event_loop_metrics = EventLoopMetrics()
        agent.messages += [_message(message) for message in read_history(history)]
        yield _StrandsSession(agent, {} if context is None else context)


def _detach(agent: Any, manager: Any) -> None:
    """Start a conversation that is not stored, since the manager's store may be the real one."""

    def is_managers(callback: Any) -> bool:
        enclosed = [cell.cell_contents for cell in getattr(callback, "__closure__", None) or ()]
        return any(owner is manager for owner in (getattr(callback, "__self__", None), *enclosed))

    callbacks = agent.hooks._registered_callbacks
    for event, entries in callbacks.items():
        callbacks[event] = [entry for entry in entries if not is_managers(entry.callback)]
    agent._session_manager, agent.messages = None, []


class _StrandsSession:
    def __init__(self, agent: Any, context: dict[str, Any]) -> None:
        self._agent, self._context = agent, context
        self._interrupts: list[Any] = []

    async def __call__(self, given: TurnInput) -> Answer:
        if isinstance(given, Approval | Resume):
            prompt = [self._response(interrupt, given) for interrupt in self._interrupts]
        else:
            prompt = [_block(part) for part in as_parts(given)]
        state = dict(self._context)  # Strands adds keys of its own, which hold for one run
        result = await self._agent.invoke_async(prompt, invocation_state=state)
        self._context.update({key: state[key] for key in self._context if key in state})
        self._interrupts = list(result.interrupts or ())
        for interrupt in self._interrupts:
            for use in self._uses(interrupt):
                run_of(*_call_of(use)).paused()
        if self._interrupts:
            return paused(text_of(self._interrupts[0].reason), "approve", "resume")
        return Answer(str(result).removesuffix("\n"))

    def _response(self, interrupt: Any, given: Approval | Resume) -> dict[str, Any]:
        """Answer an interrupt. Strands' HumanInTheLoop and its documented hooks expect `y` or `n`."""
        if isinstance(given, Resume):
            value = given.value
        else:
            names = [use["name"] for use in self._uses(interrupt)] or [interrupt.name]
            value = "y" if all(map(given.allows, names)) else "n"
        return {"interruptResponse": {"interruptId": interrupt.id, "response": value}}

    def _uses(self, interrupt: Any) -> list[dict[str, Any]]:
        """Return the calls that an interrupt is about. Its id holds the call's, unless it is about all."""
        blocks = self._agent.messages[-1]["content"]
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        is_about_all = ":before_tools:" in interrupt.id
        return [use for use in uses if is_about_all or f":{use['toolUseId']}:" in interrupt.id]


def _call_of(use: dict[str, Any]) -> tuple[str, str, Any]:
    return use["toolUseId"], use["name"], use["input"]


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    source = {"bytes": part.data}
    if part.kind == "image":
        return {"image": {"format": part.media_type.partition("/")[2], "source": source}}
    name, _, extension = part.name.rpartition(".")
    if not name:
        raise CaseError("setup", f"Strands needs a file's extension, and `{part.name}` has none")
    return {"document": {"format": extension.lower(), "name": name, "source": source}}


def _message(message: EarlierMessage) -> dict[str, Any]:
    blocks = [_block(part) for part in message.parts]
    if message.answered:
        blocks = [{"toolResult": {"toolUseId": message.answered.id, "status": "success", "content": blocks}}]
    blocks += [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.args}} for c in message.calls]
    return {"role": "assistant" if message.role == "assistant" else "user", "content": blocks}


def _name(agent: Any) -> str | None:
    return None if agent.name == "Strands Agents" else agent.name  # its default


def _stream(original: Function, agent: Any, *args: Any, **kwargs: Any) -> Any:
    """Watch the agent that runs. Every way to run one goes through `stream_async`."""
    if observed_channel():
        _watch(agent)
    return original(agent, *args, **kwargs)


def _watch(agent: Any) -> None:
    if agent not in _watched:
        from strands.hooks import AfterToolCallEvent, BeforeModelCallEvent
        from strands.middleware import ExecuteToolStage

        _watched.add(agent)
        agent.add_hook(lambda event: speaking(_name(event.agent)), BeforeModelCallEvent)
        agent.add_hook(_after_call, AfterToolCallEvent)
        agent.add_middleware(ExecuteToolStage, _around_tool)


async def _around_tool(context: Any, next_fn: Callable[..., Any]) -> AsyncIterator[Any]:
    """Pass the events on only after the call, so that its frame is left in the task that entered it."""
    from strands.interrupt import InterruptException

    with running(*_call_of(context.tool_use), pauses=(InterruptException,)):
        events = [event async for event in next_fn(context)]
    for event in events:
        yield event


def _after_call(event: Any) -> None:
    run = run_of(*_call_of(event.tool_use))
    if event.cancel_message:
        if run.call and run.call.approval == "waiting":
            run.declined()
        else:
            run.rejected(event.cancel_message)
    elif event.result["status"] == "error":
        run.failed(event.exception or " ".join(block.get("text", "") for block in event.result["content"]))


def _wrap_result(original: Function, tool: Any, id: str, result: Any, exception: Any = None) -> Any:
    """Report a function's result before it becomes text, unless it wrote the ToolResult itself."""
    run = current_run()
    run.ran(not str(exception).startswith("Validation failed for input parameters"))
    if not (isinstance(result, dict) and {"status", "content"} <= result.keys()):
        run.returned(result)
    return original(tool, id, result, exception)


ADAPTER = Adapter(
    "Strands' Agent",
    fits=lambda agent: is_a(agent, "strands.agent.agent.Agent"),
    start=_start,
    names=lambda agent: [_name(agent)],
    takes=("context", "image", "file", "approve", "resume"),
    hooks={
        "strands.agent.agent:Agent.stream_async": _stream,
        "strands.tools.decorator:DecoratedFunctionTool._wrap_tool_result": _wrap_result,
    },
)
