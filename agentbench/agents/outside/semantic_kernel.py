"""Semantic Kernel's agents and its group chat."""

from collections.abc import Callable
from copy import copy
from typing import Any

from agentbench.agents.observation import ToolRun, asking, current_run, naming, running
from agentbench.agents.outside.adapter import Adapter, Answer, Message, Respond, is_a, text_of
from agentbench.transcript import UNOBSERVED
from agentbench.turn_input import Part, parts_of
from agentbench.wire import arguments_of, chat

_AGENT = "semantic_kernel.agents.agent.Agent"
_GROUP = "semantic_kernel.agents.group_chat.agent_group_chat.AgentGroupChat"
_FUNCTIONS = "semantic_kernel.functions.kernel_function"
_CONVERSATION_FIELDS = ("history", "broadcast_queue", "agent_channels", "channel_map")
_STRATEGIES = ("selection_strategy", "termination_strategy")


def _start(agent: Any, history: list[Message]) -> Respond:
    earlier = [_message(message) for message in chat.to_chat(history)]
    return _group(agent, earlier) if is_a(agent, _GROUP) else _single(agent, earlier)


def _single(agent: Any, earlier: list[Any]) -> Respond:
    thread = None

    async def respond(given: str | list[Part]) -> str:
        nonlocal thread
        messages = [*([] if thread else earlier), _question(given)]
        response = await agent.get_response(messages=messages, thread=thread)
        thread = response.thread
        return _text(response.message)

    return respond


def _group(original: Any, earlier: list[Any]) -> Respond:
    from semantic_kernel.contents import ChatHistory

    group = type(original).model_construct(
        **{name: value for name, value in original if name not in _CONVERSATION_FIELDS}
        | {name: _copy_strategy(getattr(original, name)) for name in _STRATEGIES},
        history=ChatHistory(messages=[*original.history.messages, *earlier]),
    )

    async def respond(given: str | list[Part]) -> Answer:
        group.is_complete = False
        await group.add_chat_message(_question(given))
        said = [(message.name, _text(message)) async for message in group.invoke()]
        return Answer(said[-1][1] if said else "", "done" if group.is_complete else "max_iterations", said)

    return respond


def _copy_strategy(strategy: Any) -> Any:
    """Copies a strategy with its counters. A deep copy would also copy its kernel and clients."""
    return strategy.model_copy(
        update={name: copy(value) for name, value in strategy if isinstance(value, list | dict | set)}
    )


def _text(message: Any) -> str:
    """A filter that ends the turn leaves a tool's result as the answer."""
    results = [item.result for item in message.items if hasattr(item, "result")]
    return text_of(results[-1] if results else message.content)


def _question(given: str | list[Part]) -> Any:
    return given if isinstance(given, str) else _with_parts("user", given)


def _with_parts(role: str, parts: list[Part]) -> Any:
    from semantic_kernel.contents import ChatMessageContent, ImageContent, TextContent

    items = [
        TextContent(text=part)
        if isinstance(part, str)
        else ImageContent(**{"data_uri" if part.is_inline else "uri": part.url})
        for part in parts
    ]
    return ChatMessageContent(role=role, items=items)


def _message(message: Message) -> Any:
    from semantic_kernel.contents import ChatMessageContent, FunctionCallContent, FunctionResultContent

    if message["role"] == "tool":
        result = FunctionResultContent(id=message["tool_call_id"], result=message["content"])
        return result.to_chat_message_content()
    if isinstance(message["content"], list):
        return _with_parts(message["role"], parts_of(message["content"]))
    calls = [FunctionCallContent(id=call["id"], **call["function"]) for call in message.get("tool_calls", ())]
    return ChatMessageContent(role=message["role"], content=text_of(message["content"]), items=calls)


async def _format_instructions(original: Callable[..., Any], agent: Any, *args: Any, **kwargs: Any) -> Any:
    instructions = await original(agent, *args, **kwargs)
    asking(agent.name)
    return instructions


def _config(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    config = original(*args, **kwargs)
    for function in config.available_functions or ():
        naming(function.fully_qualified_name, function.name, function.plugin_name)
    return config


async def _invoke_call(
    original: Callable[..., Any], kernel: Any, function_call: Any, chat_history: Any, **kwargs: Any
) -> Any:
    sent = function_call.arguments or ""
    arguments = arguments_of(sent) if isinstance(sent, str) else sent
    with running(function_call.id or "", function_call.name, arguments) as run:
        run.ran(False)  # until its filters let it through
        context = await original(kernel, function_call, chat_history, **kwargs)
        content = chat_history.messages[-1].items[0]  # it was added with no wait since
        if isinstance(content.inner_content, str):  # no function gave it: the call was rejected
            run.rejected(content.result)
        else:
            run.returned(content.result, content.metadata.get("used_arguments", UNOBSERVED))
    return context


async def _invoke_function(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
    """The kernel catches a tool's exception before any of its callers sees it."""
    try:
        return await original(function, *args, **kwargs)
    except Exception as error:
        _run_of(function).failed(error)
        raise


async def _invoke_method(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
    with _run_of(function).attempt():
        return await original(function, *args, **kwargs)


def _before_code(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
    """This is the last step before a method is called, or a prompt is sent."""
    prepared = original(function, *args, **kwargs)
    _run_of(function).ran()
    return prepared


def _run_of(function: Any) -> ToolRun:
    """A filter or a tool may invoke other functions, which are not the running call."""
    run = current_run()
    is_own = run.call and (run.call.plugin, run.call.name) == (function.plugin_name, function.name)
    return run if is_own else ToolRun()


ADAPTER = Adapter(
    "Semantic Kernel's agents, such as ChatCompletionAgent, and its AgentGroupChat",
    fits=lambda agent: is_a(agent, _AGENT, _GROUP),
    start=_start,
    takes=("image",),
    names=lambda agent: [member.name for member in (agent.agents if is_a(agent, _GROUP) else [agent])],
    hooks={
        "semantic_kernel.agents.agent:Agent.format_instructions": _format_instructions,
        "semantic_kernel.connectors.ai.function_choice_behavior:FunctionChoiceBehavior.get_config": _config,
        "semantic_kernel.kernel:Kernel.invoke_function_call": _invoke_call,
        "semantic_kernel.functions.kernel_function:KernelFunction.invoke": _invoke_function,
        f"{_FUNCTIONS}_from_method:KernelFunctionFromMethod._invoke_internal": _invoke_method,
        f"{_FUNCTIONS}_from_method:KernelFunctionFromMethod.gather_function_parameters": _before_code,
        f"{_FUNCTIONS}_from_prompt:KernelFunctionFromPrompt.update_arguments_with_defaults": _before_code,
    },
)
