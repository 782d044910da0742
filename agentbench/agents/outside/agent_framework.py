"""Microsoft Agent Framework's agents."""

from collections.abc import Callable, Iterator
from typing import Any

from agentbench.agents.observation import ToolRun, current_run, run_of, running, speaking
from agentbench.agents.outside.adapter import (
    Adapter,
    Answer,
    Message,
    Respond,
    as_parts,
    decide,
    is_a,
    paused,
)
from agentbench.agents.outside.restoring import restored
from agentbench.intercept.patching import is_wrapper
from agentbench.turn_input import Approval, Part, parts_of
from agentbench.values import as_list
from agentbench.wire import arguments_of, chat


def _start(agent: Any, history: list[Message], context: Any = None) -> Iterator[Respond]:
    import agent_framework as own

    session, earlier = agent.create_session(), [_message(message) for message in chat.to_chat(history)]
    options = {} if context is None else {"function_invocation_kwargs": context}
    requests: list[Any] = []

    async def respond(given: str | list[Part] | Approval) -> Answer:
        nonlocal earlier, requests
        if isinstance(given, Approval):
            contents = [
                each.to_function_approval_response(decide(given, *_call_of(each))) for each in requests
            ]
        else:
            contents = [_content(part) for part in as_parts(given)]
        response = await agent.run([*earlier, own.Message("user", contents)], session=session, **options)
        earlier, requests = [], [each for each in response.user_input_requests if each.function_call]
        for request in requests:
            run_of(*_call_of(request)).paused()
        if response.user_input_requests:
            return paused()
        said = [(message.author_name, message.text) for message in response.messages if _is_answer(message)]
        return Answer(said[-1][1] if said else "", said=said)

    with restored(*getattr(agent, "default_options", {}).get("tools", ())):  # they count their calls
        yield respond


def _is_answer(message: Any) -> bool:
    has_call = any(content.type == "function_call" for content in message.contents)
    return bool(message.role == "assistant" and message.text and not has_call)


def _call_of(content: Any) -> tuple[str, str, Any]:
    """Reads a call, or the one in a request for approval or in its answer."""
    call = content.function_call or content
    sent = call.arguments or ""
    return call.call_id, call.name, arguments_of(sent) if isinstance(sent, str) else sent


def _content(part: Part) -> Any:
    from agent_framework import Content

    if isinstance(part, str):
        return Content.from_text(part)
    named = {"filename": part.name} if part.kind == "file" else None
    return Content.from_uri(part.url, media_type=part.media_type, additional_properties=named)


def _message(message: Message) -> Any:
    """The framework pairs results with calls by id, and the model may use one of the history's again."""
    import agent_framework as own

    if message["role"] == "tool":
        contents = [
            own.Content.from_function_result(f"h_{message['tool_call_id']}", result=message["content"])
        ]
    else:
        contents = [_content(part) for part in parts_of(message["content"])]
    for call in message.get("tool_calls", ()):
        contents.append(own.Content.from_function_call(f"h_{call['id']}", **call["function"]))
    return own.Message(message["role"], contents)


def _run(original: Callable[..., Any], agent: Any, *args: Any, **kwargs: Any) -> Any:
    speaking(agent.name)
    return original(agent, *args, **kwargs)


async def _invoke_call(
    original: Callable[..., Any], function_call_content: Any, *args: Any, **kwargs: Any
) -> Any:
    """Here an exception becomes a text for the model."""
    from agent_framework import MiddlewareTermination
    from agent_framework.exceptions import UserInputRequiredException

    with running(*_call_of(function_call_content), pauses=(UserInputRequiredException,)) as run:
        try:
            result = await original(function_call_content, *args, **kwargs)
        except MiddlewareTermination as error:
            ended = error
        else:
            if result.type == "function_result":
                _report(run, result.exception)
            return result
    raise ended  # outside of the call's frame, since it is no failure


def _report(run: ToolRun, error: str | None) -> None:
    from agent_framework import FunctionTool

    if is_wrapper(getattr(FunctionTool, "_invoke_function", None)):
        run.ran(False)  # this changes nothing if it did
    if error:
        run.failed(error)


async def _invoke_function(original: Callable[..., Any], tool: Any, arguments: Any) -> Any:
    """Here a call has passed its validation and all middleware."""
    run = current_run()
    if not run.call or run.call.name != tool.name:
        return await original(tool, arguments)
    try:
        result = await original(tool, arguments)
    except Exception as error:
        if not is_a(error, "agent_framework.exceptions.UserInputRequiredException"):
            is_over_its_limit = "has reached its maximum" in str(error)
            run.ran(not is_over_its_limit)
            run.failed(error)
        raise
    run.ran()
    if not any(is_a(item, "agent_framework._types.Content") for item in as_list(result)):
        run.returned(result)
    return result


ADAPTER = Adapter(
    "Microsoft Agent Framework's agents",
    fits=lambda agent: is_a(agent, "agent_framework._agents.BaseAgent"),
    start=_start,
    names=lambda agent: [agent.name],
    takes=("context", "image", "file", "approve"),
    hooks={
        "agent_framework._agents:RawAgent.run": _run,
        "agent_framework._tools:_auto_invoke_function": _invoke_call,
        "agent_framework._tools:FunctionTool._invoke_function": _invoke_function,
    },
)
