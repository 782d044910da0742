"""Logged conversations in any model format: a list, a request body, or lines of either."""

import os
from pathlib import Path
from typing import Any, Literal

from agentbench.errors import CaseError, UsageError
from agentbench.importers.conversation import conversation_case
from agentbench.importers.json_source import ForeignRecord, JsonSource, Name, read_values
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.importers.suite_values import guessed_tools, writable
from agentbench.redaction import Redactor
from agentbench.suite import AgentSpec
from agentbench.wire import FORMATS
from agentbench.wire.parts import Json, objects, text_of

_RESPONSES_ITEMS = ("message", "reasoning", "function_call", "function_call_output")


class _LoggedFunction(ForeignRecord):
    name: Name


class _LoggedToolCall(ForeignRecord):
    function: _LoggedFunction


class _LoggedMessage(ForeignRecord):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    tool_calls: list[_LoggedToolCall] | None = None
    function_call: _LoggedFunction | None = None


def read(file: Path, draft: SuiteDraft, agent: AgentSpec | None) -> None:
    values = read_values(file)
    if all(_is_item(source.data) for source in values):
        logs: list[tuple[JsonSource, Json, list[JsonSource]]] = [(values[0], {}, values)]
    else:
        logs = [(source, *_body_and_items(source)) for source in values]
    redactor = Redactor(os.environ)
    for number, (source, body, items) in enumerate(logs, 1):
        name = draft.name if len(logs) == 1 else f"{draft.name} {number}"
        messages, notes = _chat_messages(items)
        try:
            case = _case(name, body, messages, agent, notes)
        except (CaseError, UsageError) as error:
            draft.note(f"line {source.start.line}", f"left out, since {error.message}")
            continue
        if (redacted := redactor.data(case)) != case:
            notes.append("the values of secret variables were redacted")
        draft.add(redacted)
        for note in notes:
            draft.note(name, note)


def _is_item(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and ("role" in value or "type" in value)


def _body_and_items(source: JsonSource) -> tuple[Json, list[JsonSource]]:
    if isinstance(source.data, list):
        return {}, source.items()
    for wire in FORMATS if isinstance(source.data, dict) else ():
        if isinstance(history := source.data.get(wire.HISTORY_KEY), list):
            return source.data, source.at(wire.HISTORY_KEY).items()
        if wire.to_chat(history):  # It is a single message, which nothing answers.
            return source.data, []
    hint = "Give a list of messages, a request body with `messages` or `input`, or one message on each line."
    raise source.error("this is not a conversation", hint=hint)


def _case(name: str, body: Json, messages: list[Json], agent: AgentSpec | None, notes: list[str]) -> Json:
    tools = _offered(body)
    on_kernel = agent is None or agent.kind in ("kernel", "group")
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    case, left_out = conversation_case(name, messages, stubs=on_kernel, schemas=schemas)
    system = [body.get(wire.INSTRUCTIONS_KEY) for wire in FORMATS if wire.INSTRUCTIONS_KEY]
    system += [said["content"] for said in messages if said["role"] in ("system", "developer")]
    instructions = "\n\n".join(filter(None, map(text_of, system)))
    if agent is None:
        case["agent"] = _declared_agent(instructions, tools, case)
    elif instructions and instructions.strip() != agent.instructions.strip():
        notes.append("the logged system prompt gives way to the agent's own")
    if agent and "stubs" in case:
        case["stubs"] = {_stub_name(tool, agent): stub for tool, stub in case["stubs"].items()}
    if not on_kernel and any(said["role"] == "tool" for said in messages):
        notes.append("the agent's real tools will run: stub those with side effects by import path")
    if any(wire.has_stored_history(body) for wire in FORMATS):
        notes.append("the earlier turns are stored by the provider, and are not in the log")
    notes += left_out
    return case


def _stub_name(tool: str, agent: AgentSpec) -> str:
    """Return the name that a stub needs: `plugin.function` for a model's `plugin-function`."""
    plugin, dash, function = tool.partition("-")
    return f"{plugin}.{function}" if dash and plugin in agent.plugins else tool


def _chat_messages(items: list[JsonSource]) -> tuple[list[Json], list[str]]:
    kept, notes = [], []
    for item in items:
        kind = item.data.get("type") if isinstance(item.data, dict) and "role" not in item.data else None
        if kind is None:
            _check_message(item)
        elif kind == "function_call":
            item.read(_LoggedFunction)
        elif kind not in _RESPONSES_ITEMS:
            notes.append(f"`{kind}` items were left out")
            continue
        kept.append(item.data)
    blocks = [block for said in kept for block in objects(said.get("content"))]
    if any(block.get("type") == "server_tool_use" for block in blocks):
        notes.append("calls of tools that the provider runs were left out")
    return next(wire for wire in FORMATS if wire.accepts_history(kept)).to_chat(kept), notes


def _check_message(item: JsonSource) -> None:
    item.read(_LoggedMessage)
    for block in item.at("content").items() if isinstance(item.data.get("content"), list) else ():
        if isinstance(block.data, dict) and block.data.get("type") == "tool_use":
            block.read(_LoggedFunction)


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


def _declared_agent(instructions: str, tools: list[Json], case: Json) -> Json:
    steps = [step for turn in case["turns"] for step in turn["fake"]]
    calls = [call for step in steps for call in step.get("calls", [step]) if "call" in call]
    guessed = guessed_tools((call["call"], call["args"]) for call in calls)
    by_name = {tool["name"]: {key: value for key, value in tool.items() if value} for tool in guessed + tools}
    agent: Json = {"instructions": instructions, "tools": list(by_name.values())}
    if (
        rounds := max(len(turn["fake"]) for turn in case["turns"])
    ) > AgentSpec.model_construct().settings.max_rounds:
        agent["settings"] = {"max_rounds": rounds}
        case["max_requests"] = max(rounds, 100)
    return {key: value for key, value in agent.items() if value}
