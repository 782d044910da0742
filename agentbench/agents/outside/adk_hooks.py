"""Watches Google ADK where it calls its plugins, so that a Runner of the user's own is seen too."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from agentbench.agents.observation import ToolRun, current_run, running, speaking
from agentbench.agents.outside.adapter import is_a
from agentbench.intercept.patching import is_wrapper

_PLUGINS = "google.adk.plugins.plugin_manager:PluginManager"
_frames: dict[int, tuple[ExitStack, ToolRun]] = {}  # the running calls, by the id of their ToolContext


async def _before_model(original: Callable[..., Any], manager: Any, **kwargs: Any) -> Any:
    speaking(kwargs["callback_context"].agent_name)
    return await original(manager, **kwargs)


async def _before_tool(original: Callable[..., Any], manager: Any, **kwargs: Any) -> Any:
    context, frame = kwargs["tool_context"], ExitStack()
    run = frame.enter_context(running(context.function_call_id, kwargs["tool"].name, kwargs["tool_args"]))
    _frames[id(context)] = frame, run
    return await original(manager, **kwargs)


async def _on_tool_error(original: Callable[..., Any], manager: Any, **kwargs: Any) -> Any:
    frame, run = _frames.pop(id(kwargs["tool_context"]), (ExitStack(), ToolRun()))
    with frame:
        run.failed(kwargs["error"])
    return await original(manager, **kwargs)


async def _after_tool(original: Callable[..., Any], manager: Any, **kwargs: Any) -> Any:
    frame, run = _frames.pop(id(context := kwargs["tool_context"]), (ExitStack(), ToolRun()))
    with frame:
        if run.call and context.function_call_id not in context.actions.requested_tool_confirmations:
            _report(run, kwargs["tool"], kwargs["result"])
    return await original(manager, **kwargs)


def _report(run: ToolRun, tool: Any, result: Any) -> None:
    """A function that did not start was answered for: by a callback, or by ADK with an error."""
    is_function = is_a(tool, "google.adk.tools.function_tool.FunctionTool")
    if is_function and is_wrapper(getattr(type(tool), "_invoke_callable", None)):
        run.ran(False)  # this changes nothing if it did
    if run.call and run.call.ran is False and isinstance(result, dict) and list(result) == ["error"]:
        run.rejected(str(result["error"]))
    elif is_a(tool, "google.adk.tools.mcp_tool.mcp_tool.McpTool") and (result or {}).get("isError"):
        run.failed(str(result.get("content")))
    elif run.call and not run.call.has_ended:
        run.returned(result)


async def _invoke(original: Callable[..., Any], tool: Any, target: Any, arguments: Any) -> Any:
    if target is not tool.func:  # it asks whether the call needs confirmation
        return await original(tool, target, arguments)
    run = current_run()
    run.ran()
    run.returned(result := await original(tool, target, arguments))
    return result


HOOKS: dict[str, Callable[..., Any]] = {
    f"{_PLUGINS}.run_before_model_callback": _before_model,
    f"{_PLUGINS}.run_before_tool_callback": _before_tool,
    f"{_PLUGINS}.run_on_tool_error_callback": _on_tool_error,
    f"{_PLUGINS}.run_after_tool_callback": _after_tool,
    "google.adk.tools.function_tool:FunctionTool._invoke_callable": _invoke,
}
