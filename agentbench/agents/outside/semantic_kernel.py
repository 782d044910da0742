"""Semantic Kernel's agents and its group chat."""

from copy import copy
from typing import Any

from agentbench.agents.observation import ToolRun, asking, current_run, naming, running, running_unasked
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, is_a
from agentbench.agents.outside.messages import EarlierMessage, Message, read_history, text_of
from agentbench.intercept.patching import Function
from agentbench.turn_input import Part

_AGENT = "semantic_kernel.agents.agent.Agent"
_GROUP = "semantic_kernel.agents.group_chat.agent_group_chat.AgentGroupChat"
_FUNCTIONS = "semantic_kernel.functions.kernel_function"
_CONVERSATION_FIELDS = ("history", "broadcast_queue", "agent_channels", "channel_map")
_STRATEGIES = ("selection_strategy", "termination_strategy")


def _start(agent: Any, history: list[Message]) -> Respond:
    earlier = [_message(message) for message in read_history(history)]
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
    """Copy a strategy with its counters. A deep copy would also copy its kernel and clients."""
    return strategy.model_copy(
        update={name: copy(value) for name, value in strategy if isinstance(value, list | dict | set)}
    )


def _text(message: Any) -> str:
    """Return a message's text, or the tool's result that is left when a filter ends the turn."""
    results = [item.result for item in message.items if hasattr(item, "result")]
    return text_of(results[-1] if results else message.content)


def _question(given: str | list[Part]) -> Any:
    return given if isinstance(given, str) else _with_parts("user", given)


def _with_parts(role: str, parts: list[Part]) -> Any:
    from semantic_kernel.contents import ChatMessageContent

    return ChatMessageContent(role=role, items=[_item(part) for part in parts])


def _item(part: Part) -> Any:
    from semantic_kernel.contents import ImageContent, TextContent

    if isinstance(part, str):
        return TextContent(text=part)
    return ImageContent(data_uri=part.url) if part.is_inline else ImageContent(uri=part.url)


def _message(message: EarlierMessage) -> Any:
    from semantic_kernel.contents import ChatMessageContent, FunctionCallContent, FunctionResultContent

    if message.answered:
        return FunctionResultContent(id=message.answered.id, result=message.content).to_chat_message_content()
    if isinstance(message.content, list):
        return _with_parts(message.role, message.parts)
    calls = [FunctionCallContent(**call._asdict()) for call in message.calls]
    return ChatMessageContent(role=message.role, content=message.text, items=calls)


async def _format_instructions(original: Function, agent: Any, *args: Any, **kwargs: Any) -> Any:
    instructions = await original(agent, *args, **kwargs)
    asking(agent.name)
    return instructions


def _config(original: Function, *args: Any, **kwargs: Any) -> Any:
    config = original(*args, **kwargs)
    for function in config.available_functions or ():
        naming(function.fully_qualified_name, function.name, function.plugin_name)
    return config


async def _invoke_call(
    original: Function, kernel: Any, function_call: Any, chat_history: Any, **kwargs: Any
) -> Any:
    with running(function_call.id or "", function_call.name, function_call.arguments) as run:
        run.ran(False)  # until its filters let it through
        context = await original(kernel, function_call, chat_history, **kwargs)
        content = chat_history.messages[-1].items[0]  # it was added with no wait since
        if isinstance(content.inner_content, str):  # no function gave it: the call was rejected
            run.rejected(content.result)
        else:
            run.returned(content.result)
    return context


async def _invoke_function(original: Function, function: Any, *args: Any, **kwargs: Any) -> Any:
    """Report a tool's exception, which the kernel catches before any of its callers sees it."""
    try:
        return await original(function, *args, **kwargs)
    except Exception as error:
        _run_of(function).failed(error)
        raise


async def _invoke_method(original: Function, function: Any, context: Any) -> None:
    """Surround a tool's own code, whether the model asked for it or the agent's code invokes it."""
    own, names = _run_of(function), [parameter.name for parameter in function.parameters]
    arguments = {name: context.arguments[name] for name in names if name in context.arguments}
    with (
        own.attempt() if own.call else running_unasked(function.name, function.plugin_name, arguments) as run
    ):
        run.received(arguments)
        await original(function, context)
        if run.call and run.call.unasked:  # The result of any other is reported as its filters leave it.
            run.returned(context.result.value)


def _before_code(original: Function, function: Any, *args: Any, **kwargs: Any) -> Any:
    """Report that the tool runs, since this is the last step before its method or its prompt."""
    prepared = original(function, *args, **kwargs)
    _run_of(function).ran()
    return prepared


def _run_of(function: Any) -> ToolRun:
    """Return the running call if it is this function's. A filter or a tool may invoke others."""
    run = current_run(function.name)
    return run if run.call and run.call.plugin == function.plugin_name else ToolRun()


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
