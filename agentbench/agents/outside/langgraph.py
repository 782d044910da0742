"""A LangGraph graph whose state has `messages`, such as LangChain's `create_agent` builds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any, get_args, get_origin

from agentbench.agents.observation import asking, current_run, observed_channel, run_of, running_call
from agentbench.agents.outside.adapter import Adapter, Answer, is_a
from agentbench.agents.outside.langgraph_pause import GraphPause, always_pauses
from agentbench.agents.outside.langgraph_runs import call_for_run
from agentbench.agents.outside.messages import Message, text_of
from agentbench.channels.events import NotSeen
from agentbench.errors import AgentbenchError
from agentbench.intercept.patching import Function
from agentbench.transcript import UNOBSERVED
from agentbench.turn_input import Approval, Resume, TurnInput, chat_content
from agentbench.values import as_list
from agentbench.wire import chat

_BUILDER = "langgraph.graph.state.StateGraph"
_OWN_OUTPUT = "langchain_core.messages.tool.ToolOutputMixin"
_TOOL_MESSAGE = "langchain_core.messages.tool.ToolMessage"
_PREBUILT_NODES = ("model", "agent")  # these name a step, and no agent
_CONFIG = {"configurable": {"thread_id": "agentbench"}}
_WRAP_HINT = "Write a function that takes the messages, runs the graph and returns its reply."
_NO_CHECKPOINTER = (
    "The graph has no checkpointer, so agentbench passes it the earlier messages in each turn, "
    "and the rest of its state starts anew. Its cases do not show that it remembers them by itself."
)


class _GraphSession:
    def __init__(self, graph: Any, history: list[Message], context: Any = None) -> None:
        from langgraph.checkpoint.memory import InMemorySaver

        graph = graph.compile() if is_a(graph, _BUILDER) else graph
        self._remembers = bool(graph.checkpointer) or always_pauses(graph)
        # Its own checkpointer is replaced, since other cases would share it and it may be a real database.
        # Copying a graph writes to its `channels`, so those are copied too.
        changes = {"checkpointer": InMemorySaver(), "channels": dict(graph.channels)}
        self._graph = graph.copy(changes) if self._remembers else graph
        self._replaces = type(graph.channels.get("messages")).__name__ == "LastValue"  # it has no reducer
        self._takes_mappings = _takes_mappings(graph.channels.get("messages"))
        self._context = context
        self._messages: list[Any] = chat.to_chat(history)
        self._saved = 0  # how many of them the checkpointer adds by itself
        self._pause: GraphPause | None = None

    async def __call__(self, given: TurnInput) -> Answer:
        from langchain_core.messages import convert_to_messages

        if isinstance(given, Approval | Resume):
            assert self._pause
            known = convert_to_messages(self._messages)
            if self._pause.is_ended_by(given):
                return Answer("")
            graph_input = await self._pause.input_for(given)
        else:
            messages = [*self._messages, {"role": "user", "content": chat_content(given)}]
            known = convert_to_messages(messages)
            graph_input = {"messages": (messages if self._takes_mappings else known)[self._saved :]}
        state = await self._graph.ainvoke(graph_input, _CONFIG, context=self._context)
        if not isinstance(state, dict) or "messages" not in state:
            raise AgentbenchError("the graph's state has no `messages`", hint=_WRAP_HINT)
        self._messages, converted = state["messages"], convert_to_messages(state["messages"])
        self._saved = len(converted) if self._remembers and not self._replaces else 0
        new = _added(converted, known)
        answer = _answer(state, new)
        interrupts = state.get("__interrupt__", ())
        next_nodes = (await self._graph.aget_state(_CONFIG)).next if self._remembers else ()
        if not (interrupts or next_nodes):
            if answer.said and not _is_answer(new[-1]):
                _report_unknown_reply("the graph added another message after the assistant's last answer")
            return answer if answer.text or answer.said else _other_answer(state, new)
        self._pause = GraphPause(self._graph, _CONFIG, interrupts, next_nodes, converted)
        return self._pause.announce(answer.text)


def _takes_mappings(channel: Any) -> bool:
    """Tell whether `messages` is declared as a list of dicts, as in a graph that uses a model's own SDK."""
    from langgraph.graph.message import add_messages

    if getattr(channel, "operator", None) is add_messages:  # It makes objects of them, whatever is declared.
        return False
    declared: Any = getattr(channel, "ValueType", None)
    items = get_args(declared.__origin__ if get_origin(declared) is Annotated else declared)
    return any(dict in (item, get_origin(item)) for item in items)


def _added(messages: list[Any], known: list[Any]) -> list[Any]:
    """List the new messages. Without ids, one may equal an earlier one."""
    new = list(messages)
    for message in known:
        with suppress(ValueError):
            new.remove(message)
    return new


def _other_answer(state: dict[str, Any], new: list[Any]) -> Answer:
    """Find the reply of a graph that added no assistant's message. A node's plain text becomes a user's."""
    if new and new[-1].type == "human":
        return Answer(str(new[-1].text))
    if new and new[-1].type not in ("ai", "tool"):
        _report_unknown_reply(f"the graph's last message is a `{type(new[-1]).__name__}`")
    keys = [key for key, value in state.items() if value and key != "messages"]
    if keys and not new:
        _report_unknown_reply(f"the graph added no message, and its answer may be in `{'` or `'.join(keys)}`")
    return Answer("")


def _report_unknown_reply(reason: str) -> None:
    if channel := observed_channel():
        channel.report(NotSeen(["reply"], reason, _WRAP_HINT))


def _is_answer(message: Any) -> bool:
    is_assistants = message.type in ("ai", "AIMessageChunk") or getattr(message, "role", "") == "assistant"
    return is_assistants and not getattr(message, "tool_calls", None)


def _answer(state: dict[str, Any], new: list[Any]) -> Answer:
    said = [(None, str(message.text)) for message in new if _is_answer(message)]
    if state.get("structured_response") is not None:
        return Answer(text_of(state["structured_response"]))
    if new and new[-1].type == "tool":  # one with `return_direct`
        return Answer(str(new[-1].text))
    return Answer(said[-1][1] if said else "", said=said)


def _names(graph: Any) -> list[str | None]:
    name = getattr(graph, "name", None)
    return [None if name == "LangGraph" else name, *graph.nodes]


def _tools(graph: Any) -> Iterator[str]:
    """Name the tools of the subgraphs, which are offered only once the graph has reached them."""
    subgraphs = () if is_a(graph, _BUILDER) else graph.get_subgraphs(recurse=True)
    for _, subgraph in subgraphs:
        for node in getattr(subgraph, "nodes", {}).values():  # A remote graph has none.
            yield from getattr(node.bound, "tools_by_name", ())


def _before_request(original: Function, *args: Any, **kwargs: Any) -> Any:
    config = sys.modules["langchain_core.runnables.config"].var_child_runnable_config.get() or {}
    metadata = config.get("metadata", {})
    node = metadata.get("langgraph_checkpoint_ns", "").partition(":")[0]
    fallback = None if node in _PREBUILT_NODES else node
    if (channel := observed_channel()) and channel.attribution.call:  # a tool speaks for its caller
        fallback = channel.attribution.speaker
    asking(metadata.get("lc_agent_name") or fallback)
    return original(*args, **kwargs)


async def _before_async(original: Function, *args: Any, **kwargs: Any) -> Any:
    return await _before_request(original, *args, **kwargs)


@contextmanager
def _running(tool: Any, tool_input: Any, kwargs: dict[str, Any]) -> Iterator[None]:
    errors = sys.modules.get("langgraph.errors")  # LangChain's tools also run without LangGraph.
    pauses, signals = ((errors.GraphInterrupt,), (errors.ParentCommand,)) if errors else ((), ())
    find = partial(call_for_run, kwargs.get("tool_call_id"), tool.name, tool_input)
    with running_call(find, pauses, signals) as run:
        run.ran(False)  # until its arguments are found valid
        yield


def _run(original: Function, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    with _running(tool, tool_input, kwargs):
        return original(tool, tool_input, *args, **kwargs)


async def _run_async(original: Function, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    with _running(tool, tool_input, kwargs):
        return await original(tool, tool_input, *args, **kwargs)


def _parse_input(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Report that the tool runs, since this is the last step before its own code."""
    arguments = original(*args, **kwargs)
    current_run().ran()
    current_run().received(arguments[1])
    return arguments


def _run_node(original: Function, node: Any, call: Any, *args: Any, **kwargs: Any) -> Any:
    """Report that the call has not run so far, since middleware may answer it in its tool's place."""
    run_of(call["id"], call["name"], call["args"]).ran(False)
    return original(node, call, *args, **kwargs)


async def _run_node_async(original: Function, *args: Any, **kwargs: Any) -> Any:
    return await _run_node(original, *args, **kwargs)


def _format_output(
    original: Function, content: Any, artifact: Any, tool_call_id: str | None, *args: Any, **kwargs: Any
) -> Any:
    """Report a result before it becomes text. If the tool wrote a message or a Command, that text is it."""
    output = original(content, artifact, tool_call_id, *args, **kwargs)
    if errors := [each for each in _results_in(output, tool_call_id) if each.get("status") == "error"]:
        current_run().failed(text_of(errors[0].get("content")))
    else:
        is_own = any(is_a(each, _OWN_OUTPUT) for each in as_list(content)[:1])
        current_run().returned(UNOBSERVED if is_own else content)
    return output


def _results_in(output: Any, call_id: str | None) -> Iterator[dict[str, Any]]:
    """Yield the fields of each message for this call that a tool returned, by itself or in a Command."""
    for each in as_list(output):
        if is_a(each, _TOOL_MESSAGE):
            yield vars(each)
        elif is_a(each, _OWN_OUTPUT) and isinstance(update := getattr(each, "update", None), dict):
            for message in (item for value in update.values() for item in as_list(value)):
                fields = vars(message) if is_a(message, _TOOL_MESSAGE) else message
                if call_id and isinstance(fields, dict) and fields.get("tool_call_id") == call_id:
                    yield fields


ADAPTER = Adapter(
    "a LangGraph graph whose state has `messages`",
    fits=lambda graph: is_a(graph, "langgraph.pregel.main.Pregel", _BUILDER),
    start=_GraphSession,
    takes=("context", "image", "file", "approve", "resume"),
    context_type=lambda graph: graph.context_schema,
    names=_names,
    tools=_tools,
    memory_note=lambda graph: "" if getattr(graph, "checkpointer", None) else _NO_CHECKPOINTER,
    shares_state=lambda graph: getattr(graph, "store", None) is not None,
    hooks={
        "langchain_core.language_models.chat_models:BaseChatModel._generate_with_cache": _before_request,
        "langchain_core.language_models.chat_models:BaseChatModel._agenerate_with_cache": _before_async,
        "langchain_core.tools.base:BaseTool.run": _run,
        "langchain_core.tools.base:BaseTool.arun": _run_async,
        "langchain_core.tools.base:BaseTool._to_args_and_kwargs": _parse_input,
        "langgraph.prebuilt.tool_node:ToolNode._run_one": _run_node,
        "langgraph.prebuilt.tool_node:ToolNode._arun_one": _run_node_async,
        "langchain_core.tools.base:_format_output": _format_output,
    },
)
