"""Turns each conversation of a log file into a case, with an agent that can play it."""

import os
from collections import Counter
from pathlib import Path

from agentbench.errors import CaseError, UsageError
from agentbench.importers.conversation import conversation_case
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.importers.suite_values import guessed_tools, writable
from agentbench.logs import read_logs
from agentbench.redaction import Redactor
from agentbench.suite import AgentSpec
from agentbench.wire import FORMATS
from agentbench.wire.parts import Json, objects, text_of

_SETTINGS = ("temperature", "top_p", "seed", "stop", "tool_choice", "parallel_tool_calls", "response_format")


def read(file: Path, draft: SuiteDraft, agent: AgentSpec | None) -> None:
    logs, redactor = read_logs(file), Redactor(os.environ)
    starts = Counter(log.start for log in logs)
    for number, log in enumerate(logs, 1):
        name = draft.name if len(logs) == 1 else f"{draft.name} {number}"
        notes = list(log.notes)
        try:
            case = _case(name, log.request, log.messages, agent, notes)
        except (CaseError, UsageError) as error:
            place = f"line {log.start.line}" if starts[log.start] == 1 else f"conversation {number}"
            draft.note(place, f"left out, since {error.message}")
            continue
        if (redacted := redactor.data(case)) != case:
            notes.append("the values of secret variables were redacted")
        draft.add(redacted)
        for note in notes:
            draft.note(name, note)


def _case(name: str, body: Json, messages: list[Json], agent: AgentSpec | None, notes: list[str]) -> Json:
    tools = _offered(body)
    on_kernel = agent is None or agent.kind in ("kernel", "group")
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    case, left_out = conversation_case(name, messages, stubs=on_kernel, schemas=schemas)
    system = [body.get(key) for key in dict.fromkeys(wire.INSTRUCTIONS_KEY for wire in FORMATS) if key]
    system += [said["content"] for said in messages if said["role"] in ("system", "developer")]
    instructions = "\n\n".join(filter(None, map(text_of, system)))
    if agent is None:
        case["agent"] = _declared_agent(instructions, tools, case, notes)
    elif instructions and instructions.strip() != agent.instructions.strip():
        notes.append("the logged system prompt gives way to the agent's own")
    if agent and "stubs" in case:
        case["stubs"] = {_stub_name(tool, agent): stub for tool, stub in case["stubs"].items()}
    if not on_kernel and any(said["role"] == "tool" for said in messages):
        notes.append("the agent's real tools will run: stub those with side effects by import path")
    if any(wire.has_stored_history(body) for wire in FORMATS):
        notes.append("the earlier turns are stored by the provider, and are not in the log")
    notes += left_out
    if settings := [key for key in _SETTINGS if body.get(key) is not None]:
        notes.append(f"not carried over: {', '.join(settings)}")
    return case


def _stub_name(tool: str, agent: AgentSpec) -> str:
    """Return the name that a stub needs: `plugin.function` for a model's `plugin-function`."""
    plugin, dash, function = tool.partition("-")
    return f"{plugin}.{function}" if dash and plugin in agent.plugins else tool


def _offered(body: Json) -> list[Json]:
    """List the tools of a request, wherever its format keeps their names, descriptions and schemas."""
    functions = objects([tool.get("function", tool) for tool in objects(body.get("tools"))])
    return [
        {"name": function["name"], "description": text_of(function.get("description")), "parameters": schema}
        for function in functions + objects(body.get("functions"))
        if isinstance(function.get("name"), str)
        and isinstance(schema := function.get("parameters") or function.get("input_schema") or {}, dict)
        and writable(schema)
    ]


def _declared_agent(instructions: str, tools: list[Json], case: Json, notes: list[str]) -> Json:
    steps = [step for turn in case["turns"] for step in turn["fake"]]
    calls = [call for step in steps for call in step.get("calls", [step]) if "call" in call]
    guessed = guessed_tools((call["call"], call["args"]) for call in calls)
    if undeclared := sorted({tool["name"] for tool in guessed} - {tool["name"] for tool in tools}):
        notes.append(
            f"the log does not declare {', '.join(undeclared)}, so parameters are guessed from the calls"
        )
    by_name = {tool["name"]: {key: value for key, value in tool.items() if value} for tool in guessed + tools}
    agent: Json = {"instructions": instructions, "tools": list(by_name.values())}
    if (
        rounds := max(len(turn["fake"]) for turn in case["turns"])
    ) > AgentSpec.model_construct().settings.max_rounds:
        agent["settings"] = {"max_rounds": rounds}
        case["max_requests"] = max(rounds, 100)
    return {key: value for key, value in agent.items() if value}
