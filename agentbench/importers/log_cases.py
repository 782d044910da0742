"""Turns each conversation of a log file into a case, with an agent that can play it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agentbench.errors import CaseError, UsageError
from agentbench.importers.conversation import conversation_case
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.importers.suite_values import encodable, guessed_tools
from agentbench.logs.playback import tools_of
from agentbench.logs.reading import EmptyLogError, read_logs
from agentbench.logs.records import Log, LoggedStep
from agentbench.redaction import Redactor
from agentbench.redaction.passwords import without_passwords
from agentbench.redaction.shapes import without_keys
from agentbench.runner.workspace import Workspace
from agentbench.suite import AgentSpec
from agentbench.suite.literals import writable
from agentbench.wire.parts import Json

REDACTED = "secrets were redacted"


def read(file: Path, draft: SuiteDraft, agent: AgentSpec | None) -> None:
    logs, redactor = list(read_logs([file])), Workspace([]).redactor
    for number, log in enumerate(logs, 1):
        name = draft.name if len(logs) == 1 else f"{draft.name} {number}"
        if isinstance(log, Log):
            add_case(draft, name, log, agent, redactor)
        elif isinstance(log, EmptyLogError) and log.position:
            draft.note(f"{name}, line {log.position.line}", f"left out, since {log.message}")
        else:
            raise log


def add_case(
    draft: SuiteDraft,
    name: str,
    log: Log,
    agent: AgentSpec | None,
    redactor: Redactor,
    rule_tools: Sequence[str] | None = None,
) -> None:
    """Add a log to the draft as a case, without its secrets.

    With `rule_tools`, the suite has rules that name these tools, and the case has no check of its own.
    """
    try:
        case = _case(name, log, agent, rule_tools)
    except (CaseError, UsageError) as error:
        draft.note(name, f"left out, since {error.message}")
        return
    if (redacted := without_passwords(without_keys(redactor.data(case), log.keys))) != case:
        log.note(REDACTED)
    draft.add(encodable(redacted))
    for note in dict.fromkeys([*log.notes, *log.gaps.values()]):
        draft.note(name, without_keys(redactor.text(note), log.keys))


def _case(name: str, log: Log, agent: AgentSpec | None, rule_tools: Sequence[str] | None) -> Json:
    on_kernel = agent is None or agent.kind in ("kernel", "group")
    log.tools = {name: tool for name, tool in log.tools.items() if writable(tool)}
    if agent is None and rule_tools:
        _drop_plugin_names(log, rule_tools)
        for turn in log.turns:
            turn.steps = _with_inner_calls(turn.steps)
    if agent and log.instructions and log.instructions.strip() != agent.instructions.strip():
        log.note("the logged system prompt gives way to the agent's own")
    if not on_kernel and log.calls:
        log.note("the agent's real tools will run: stub those with side effects by import path")
    case = conversation_case(name, log, stubs=on_kernel, pins=rule_tools is None)
    if agent is None:
        case["agent"] = _declared_agent(log, case, rule_tools)
    elif "stubs" in case:
        case["stubs"] = {_stub_name(tool, agent): stub for tool, stub in case["stubs"].items()}
    return case


def _drop_plugin_names(log: Log, rule_tools: Sequence[str]) -> None:
    """Rename `plugin-function` as the rules do, since a declared tool has no plugin."""
    names = {logged: tool.name for logged, tool in tools_of(log, rule_tools).items()}
    log.tools = {names[name]: tool | {"name": names[name]} for name, tool in log.tools.items()}
    for call in log.calls:
        call.name = names[call.name]


def _with_inner_calls(steps: list[LoggedStep]) -> list[LoggedStep]:
    """Let the agent itself make the calls of its sub-agents, since one of them may be what broke a rule."""
    flat = []
    for step in steps:
        inner = _with_inner_calls([each for call in step.calls for each in call.steps if each.calls])
        flat += [replace(step, calls=[replace(call, steps=[]) for call in step.calls]), *inner]
    return flat


def _stub_name(tool: str, agent: AgentSpec) -> str:
    """Return the name that a stub needs: `plugin.function` for a model's `plugin-function`."""
    plugin, dash, function = tool.partition("-")
    return f"{plugin}.{function}" if dash and plugin in agent.plugins else tool


def _declared_agent(log: Log, case: Json, rule_tools: Sequence[str] | None) -> Json:
    steps = [step for turn in case["turns"] for step in turn["fake"]]
    calls = [call for step in steps for call in step.get("calls", [step]) if "call" in call]
    guessed = guessed_tools((call["call"], call["args"]) for call in calls)
    if undeclared := sorted({tool["name"] for tool in guessed} - log.tools.keys()):
        log.note(
            f"the log does not declare {', '.join(undeclared)}, so parameters are guessed from the calls"
        )
    for tool in guessed if rule_tools else ():  # A rule may name an argument that no call had.
        tool["parameters"]["additionalProperties"] = True
    tools = [*({"name": name} for name in rule_tools or ()), *guessed, *log.tools.values()]
    by_name = {tool["name"]: {key: value for key, value in tool.items() if value} for tool in tools}
    agent: Json = {"instructions": log.instructions, "tools": list(by_name.values())}
    rounds = max(len(turn["fake"]) for turn in case["turns"])
    if rounds > AgentSpec().settings.max_rounds:
        agent["settings"] = {"max_rounds": rounds}
        case["max_requests"] = max(rounds, 100)
    return {key: value for key, value in agent.items() if value}
