"""Watches Google ADK where it calls its plugins, so that a Runner of the user's own is seen too."""

from contextlib import ExitStack
from typing import Any

from agentbench.agents.observation import ToolRun, current_run, running, speaking
from agentbench.agents.outside.adapter import is_a
from agentbench.agents.outside.hooks import is_hooked
from agentbench.intercept.patching import Function

_PLUGINS = "google.adk.plugins.plugin_manager:PluginManager"
_INVOKE = "google.adk.tools.function_tool:FunctionTool._invoke_callable"
_frames: dict[int, tuple[ExitStack, ToolRun]] = {}  # the running calls, by the id of their ToolContext


async def _before_model(original: Function, manager: Any, **kwargs: Any) -> Any:
    speaking(kwargs["callback_context"].agent_name)
    return await original(manager, **kwargs)


async def _before_tool(original: Function, manager: Any, **kwargs: Any) -> Any:
    context, frame = kwargs["tool_context"], ExitStack()
    run = frame.enter_context(running(context.function_call_id, kwargs["tool"].name, kwargs["tool_args"]))
    _frames[id(context)] = frame, run
    return await original(manager, **kwargs)


async def _on_tool_error(original: Function, manager: Any, **kwargs: Any) -> Any:
    frame, run = _frames.pop(id(kwargs["tool_context"]), (ExitStack(), ToolRun()))
    with frame:
        run.failed(kwargs["error"])
    return await original(manager, **kwargs)


async def _after_tool(original: Function, manager: Any, **kwargs: Any) -> Any:
    frame, run = _frames.pop(id(context := kwargs["tool_context"]), (ExitStack(), ToolRun()))
    with frame:
        if run.call and context.function_call_id not in context.actions.requested_tool_confirmations:
            _report(run, kwargs["tool"], kwargs["result"])
    return await original(manager, **kwargs)


def _report(run: ToolRun, tool: Any, result: Any) -> None:
    """Report the outcome. If a function did not start, a callback or ADK itself gave this result."""
    is_function = is_a(tool, "google.adk.tools.function_tool.FunctionTool")
    if is_function and is_hooked(_INVOKE):
        run.ran(False)  # this changes nothing if it did
    if run.call and run.call.ran is False and isinstance(result, dict) and list(result) == ["error"]:
        run.rejected(str(result["error"]))
    elif is_a(tool, "google.adk.tools.mcp_tool.mcp_tool.McpTool") and (result or {}).get("isError"):
        run.failed(str(result.get("content")))
    elif run.call and not run.call.has_ended:
        run.returned(result)


async def _invoke(original: Function, tool: Any, target: Any, arguments: Any) -> Any:
    if target is not tool.func:  # it asks whether the call needs confirmation
        return await original(tool, target, arguments)
    run = current_run()
    run.ran()
    run.returned(result := await original(tool, target, arguments))
    return result


HOOKS: dict[str, Function] = {
    f"{_PLUGINS}.run_before_model_callback": _before_model,
    f"{_PLUGINS}.run_before_tool_callback": _before_tool,
    f"{_PLUGINS}.run_on_tool_error_callback": _on_tool_error,
    f"{_PLUGINS}.run_after_tool_callback": _after_tool,
    _INVOKE: _invoke,
}
