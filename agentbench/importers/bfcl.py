"""Turns the single-turn Python categories of the Berkeley Function Calling Leaderboard into suites."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.importers import bfcl_answers, bfcl_rules
from agentbench.importers.foreign_records import ForeignRecord, Name
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.json_source import JsonSource, read_values
from agentbench.suite import AgentSpec
from agentbench.suite.literals import call_pattern

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_RULES = bfcl_rules.__name__
_PYTHON_HEAD = f'''\
"""For the cases in which one call may fit two of those that BFCL expects."""

from {_RULES} import first_fit
'''


class _BfclMessage(ForeignRecord):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str


class _BfclSchema(ForeignRecord):
    type: str = "any"
    properties: dict[str, "_BfclSchema"] = Field(default_factory=dict)
    required: list[str] = Field(default_factory=list)
    items: "_BfclSchema | None" = None

    @property
    def kind(self) -> str:
        if self.items and self.type in ("array", "tuple"):
            return f"{self.type} of {self.items.type}"
        return self.type


class _BfclFunction(ForeignRecord):
    name: Name
    description: str = ""
    parameters: _BfclSchema


class _BfclEntry(ForeignRecord):
    id: Name
    question: list[list[_BfclMessage]]
    function: list[_BfclFunction] = Field(default_factory=list)


class _BfclAnswer(ForeignRecord):
    ground_truth: list[dict[str, dict[str, list[Any]]]]


class _BfclId(ForeignRecord):
    id: str


class _UnsupportedError(Exception):
    """Says why an entry is left out."""


def read(file: Path, draft: SuiteDraft, agent: AgentSpec | None) -> None:
    # BFCL judges the first reply as it stands, whatever the tools' schemas would reject.
    draft.options = {"agent": {"settings": {"invoke": False}}, "tool_errors": "allow"}
    answers = None
    for source in read_values(file):
        if isinstance(source.data, dict) and "ground_truth" in source.data:
            raise source.error("this file holds answers", hint="Name the questions: their answers are found.")
        entry = source.read(_BfclEntry)
        try:
            case = _case(entry, source)
            if relevance := re.search(r"(ir)?relevance", entry.id):
                case["expect"] = {"python": f"{_RULES}:{'no_call' if relevance[1] else 'some_call'}"}
            else:
                answers = answers or _answers_beside(file)
                case["expect"] = _expect(entry, answers, draft)
        except _UnsupportedError as reason:
            draft.note(entry.id, f"left out, since {reason}")
        else:
            draft.add(case)


def _answers_beside(file: Path) -> dict[str, JsonSource]:
    path = file.parent / "possible_answer" / file.name
    if not path.is_file():
        hint = "Keep the folder possible_answer beside the questions, as BFCL has it."
        raise UsageError(f"the answers are missing: {shown(path)} does not exist", hint=hint)
    return {source.read(_BfclId).id: source for source in read_values(path)}


def _case(entry: _BfclEntry, source: JsonSource) -> dict[str, Any]:
    if len(entry.question) != 1 or "initial_config" in source.data:
        raise _UnsupportedError("only single-turn entries are supported")
    *history, last = source.data["question"][0] or [{"role": None}]
    if last["role"] != "user":
        raise _UnsupportedError("its last message is not the user's")
    tools = [
        {
            "name": _wire_name(f.name),
            "description": f.description,
            "parameters": _json_schema(raw["parameters"]),
        }
        for f, raw in zip(entry.function, source.data.get("function", ()), strict=True)
    ]
    if len({tool["name"] for tool in tools}) < len(tools):
        raise _UnsupportedError("two of its functions have the same name once dots are replaced")
    case = {
        "name": entry.id,
        "history": history,
        "user": last["content"],
        "agent": tools and {"tools": tools},
    }
    return {key: value for key, value in case.items() if value != []}


def _wire_name(name: str) -> str:
    return name.replace(".", "_")


def _json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    converted = {key: value for key, value in schema.items() if key != "optional"}
    if (kind := schema.get("type")) is not None:
        if kind not in bfcl_rules.TYPES:
            raise _UnsupportedError(f"`{kind}` is not a type of the Python categories")
        converted["type"] = _JSON_TYPES.get(kind, kind)
    if "properties" in schema:
        converted["properties"] = {name: _json_schema(each) for name, each in schema["properties"].items()}
    if schema.get("items"):
        converted["items"] = _json_schema(schema["items"])
    return converted


def _expect(entry: _BfclEntry, answers: dict[str, JsonSource], draft: SuiteDraft) -> dict[str, Any]:
    if entry.id not in answers:
        raise _UnsupportedError("the answer file does not have it")
    schemas = {function.name: function.parameters for function in entry.function}
    expected = []
    calls = answers[entry.id].read(_BfclAnswer).ground_truth
    for name, allowed in (item for call in calls for item in call.items()):
        if (schema := schemas.get(name)) is None:
            raise _UnsupportedError(f"its answer calls {name}, which it does not offer")
        kinds = {parameter: each.kind for parameter, each in schema.properties.items()}
        args, faults = bfcl_answers.arguments(allowed, kinds, schema.required)
        if any(parameter.startswith("$") for parameter in args):
            raise _UnsupportedError(f"a parameter of {name} starts with `$`")
        if faults:
            draft.note(entry.id, f"no call of {name} can pass, since {faults[0]}")
        expected.append((_wire_name(name), args))
    patterns = [call_pattern(name, args) for name, args in expected]
    expect: dict[str, Any] = {"calls": {"any_order": patterns} if len(patterns) > 1 else patterns}
    if bfcl_answers.may_compete(expected):
        expect["python"] = _first_fit_check(expected, draft)
    return expect


def _first_fit_check(expected: list[bfcl_answers.Expected], draft: SuiteDraft) -> str:
    """Add a `python` check that pairs calls as BFCL does, which is stricter than `any_order`."""
    name = f"case_{len(draft.cases) + 1}"
    calls = "".join(f"    {call!a},\n" for call in expected)
    draft.python = (draft.python or _PYTHON_HEAD) + f"\n{name} = first_fit(\n{calls})\n"
    return f"{draft.python_file}:{name}"
