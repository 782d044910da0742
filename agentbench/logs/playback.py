"""Reports a logged conversation as the events that a run would have reported."""

import re
from collections.abc import Container

from agentbench.channels import events
from agentbench.channels.events import Evidence
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.checks import Expect
from agentbench.checks.call_matching import is_named
from agentbench.checks.matchers.inspection import entries_in
from agentbench.logs.omissions import hides_argument
from agentbench.logs.records import Log, LoggedCall, LoggedStep, LoggedTurn
from agentbench.transcript import Call, Tool
from agentbench.values import ABSENT
from agentbench.wire import Reply, ToolCall, ToolResult, chat

_PLUGIN_SEPARATOR = re.compile(r"[-./:]|_{2,}")
_ANSWER_TOOLS = ("final_result", "final_answer")  # Pydantic AI and smolagents take the answer through these.


def play(log: Log, builder: TranscriptBuilder, rules: Expect | None = None) -> None:
    tools = tools_of(log, rules.tool_names if rules else ())
    builder.add(events.ToolsFound(list(tools.values())))
    for part, reason in log.gaps.items():
        builder.add(events.NotSeen([part, "reply"] if part == "text" else [part], reason))
    for call in log.calls:
        names = _arguments_read(rules, tools[call.name]) if rules else set()
        if names is not None and hides_argument(call.arguments, names):
            builder.add(events.NotSeen(["calls"], f"the arguments of `{call.name}` are cut off or masked"))
    for turn in log.turns:
        builder.add(events.TurnStarted(turn.user))
        _play_steps(turn.steps, None, tools, builder)
        _end_turn(turn, builder)
    if _ends_early(log.turns[-1]):
        builder.add(events.NotSeen(["text", "reply"], "the log ends before the agent's reply"))
    # Few logs say why the model stopped. That is an error only for a rule that asks.
    if rules and rules.stop is not None and not all(map(_shows_stop, log.turns)):
        builder.add(events.NotSeen(["stop"], "the log does not say how each turn ended"))


def _arguments_read(rules: Expect, tool: Tool) -> set[str] | None:
    """Name the arguments of a tool that the rules look at, or return None if they look at none."""
    calls = rules.calls
    patterns = [each for _, each in (calls.patterns() if calls else ()) if is_named(tool, each.name)]
    matchers = [each.args for each in patterns if each.args is not ABSENT]
    names = {str(path[-1]) for matcher in matchers for path, _ in entries_in(matcher, ())}
    for rule in (calls and calls.requires) or ():
        if rule.call in patterns or rule.after in patterns:
            names.update(rule.same)
    return names if names or matchers or rules.python else None


def _shows_stop(turn: LoggedTurn) -> bool:
    return turn.steps[-1].stop is not None and not _ends_early(turn)


def _ends_early(turn: LoggedTurn) -> bool:
    """Say whether a turn ends with a call, and so without the agent's reply."""
    calls = turn.steps[-1].calls
    return bool(calls) and calls[-1].name not in _ANSWER_TOOLS


def tools_of(log: Log, named: Container[str]) -> dict[str, Tool]:
    """List the tools that a log offers or calls, by the names that it has for them.

    `named` holds the tools that the rules name, which tells whether `a-b` is the plugin `a`'s tool `b`.
    """
    tools = {name: _tool(name, named) for name in (*log.tools, *(call.name for call in log.calls))}
    for name, declared in log.tools.items():
        tools[name].parameters, tools[name].description = declared["parameters"], declared["description"]
    return tools


def _tool(name: str, named: Container[str]) -> Tool:
    for separator in _PLUGIN_SEPARATOR.finditer(name):
        plugin, function = name[: separator.start()], name[separator.end() :]
        if function in named or f"{plugin}.{function}" in named:
            return Tool(function, plugin)
    return Tool(name)


def _play_steps(
    steps: list[LoggedStep], parent: Call | None, tools: dict[str, Tool], builder: TranscriptBuilder
) -> None:
    for step in steps:
        asked = [ToolCall(call.id, call.name, call.arguments) for call in step.calls]
        if usage := step.usage:
            reply = Reply(step.text, asked, usage.input_tokens, usage.output_tokens)
            request = events.ModelRequest(tools, step.agent, parent)
            if step.prompt:
                builder.add(events.RequestMade(request, {"messages": step.prompt}, chat, is_whole=False))
            builder.add(events.ReplyReceived(request, reply, usage.cost, step.stop or "done", step.seconds))
        else:
            builder.add(events.CallFound(asked[0], step.agent, parent))
        for logged, call in zip(step.calls, [builder.calls[each] for each in asked], strict=True):
            _play_steps(logged.steps, call, tools, builder)
            _end_call(logged, call, builder)


def _end_call(logged: LoggedCall, call: Call, builder: TranscriptBuilder) -> None:
    if logged.is_error:
        builder.add(events.CallFailed(call, Evidence.WIRE, logged.result or "failed"))
    elif logged.result is not None:
        builder.add(events.ResultSent(call, ToolResult(logged.id, logged.result)))
    if logged.ran and call.error is None:
        builder.add(events.CallRan(call))
    if logged.seconds:
        builder.add(events.CallTimed(call, logged.seconds))


def _end_turn(turn: LoggedTurn, builder: TranscriptBuilder) -> None:
    answers = [(step.agent, step.text) for step in turn.steps if step.text and not step.calls]
    last = turn.steps[-1]
    is_structured = last.calls and not _ends_early(turn)
    builder.add(events.AnswersGiven(answers))
    if turn.seconds is None:
        builder.add(events.NotSeen(["time"], "the log does not say how long a turn took"))
    else:
        builder.add(events.TimeSpent(turn.seconds))
    builder.add(events.TurnEnded(last.calls[-1].arguments if is_structured else last.text))
