"""Writes a first suite for an agent that exists, whose tools it learns by greeting it under the fake model.

None of the agent's tools is called, since one may have real effects.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

from agentbench import documents
from agentbench.errors import UsageError
from agentbench.files import write_whole
from agentbench.importers.trying import quiet_harness
from agentbench.results import Result
from agentbench.runner.jobs import Job
from agentbench.runner.options import Options
from agentbench.runner.trials.trial import Trial
from agentbench.suite.literals import ANY_REPLY, name_of
from agentbench.transcript import Tool
from agentbench.values import as_list

Json = dict[str, Any]

_NAME, _GREETING = "answers a greeting", "Hello!"
_SAY = {"say": "Hello! How can I help?"}
_OUTPUT_TOOLS = ("final_result", "final_answer", "set_model_response")  # Frameworks end a turn with these.
_SAMPLES = {"string": "example", "integer": 1, "number": 1, "boolean": True, "null": None}
_SECONDS = 60.0
_HEAD = "# `fake` is what the fake model answers, one step for each request. A real model ignores it.\n"
_NEXT = """
  # Here is a case for each tool. Give it a real message and real arguments, and remove the `#`s.
  # The tool will really run, unless `stubs` replaces its function: `app.py:function: {returns: …}`.
"""


@dataclass(frozen=True, slots=True)
class Greeting:
    """Says how the agent took a greeting, under these steps of the fake model."""

    steps: list[Json]
    result: Result
    tools: list[Tool]  # These leave out the tools by which a framework takes its answer.
    output_steps: list[Json]  # Each is a way to give it the structured answer that it asked for.

    @property
    def passed(self) -> bool:
        return self.result["verdict"] == "passed"


def write_first_suite(file: Path, reference: str) -> Greeting:
    """Greet the agent from `file`, and leave a suite there. Raises UsageError if there is no such agent."""
    try:
        [greeting] = _greet(file, agent := {"python": reference}, [[_SAY]])
    except UsageError as error:
        try:
            [greeting] = _greet(file, agent := {"factory": reference}, [[_SAY]])
        except UsageError:
            raise error from None
    if not greeting.passed:
        scripts = [*([step] for step in greeting.output_steps), [], [_SAY] * 2, [_SAY] * 3]
        greeting = next((each for each in _greet(file, agent, scripts) if each.passed), greeting)
    write_whole(file, _text(agent, greeting))
    return greeting


def _greet(file: Path, agent: Json, scripts: list[list[Json]]) -> list[Greeting]:
    cases = [
        _case(f"{_NAME} {n or ''}".strip(), _GREETING, steps, {"reply": ANY_REPLY})
        for n, steps in enumerate(scripts)
    ]
    write_whole(file, documents.dump({"agent": agent, "cases": cases}))
    with quiet_harness(file, Options(timeout=_SECONDS)) as harness:
        jobs = [Job(entry, "fake", then=_what_was_offered) for entry in harness.load([file])]
        outcomes = zip(scripts, harness.outcomes(jobs), strict=True)
    return [Greeting(steps, outcome.result, *(outcome.extra or ([], []))) for steps, outcome in outcomes]


def _what_was_offered(trial: Trial, _: Result) -> tuple[list[Tool], list[Json]]:
    """Return a greeting's `tools` and `output_steps`. This runs in the worker."""
    known, turns = trial.transcript.tools, trial.transcript.turns
    offered = {tool.name for each in trial.transcript.offered.values() for tool in each.values()}
    tools = [tool for tool in known if tool.name in offered] or known  # A sub-agent's cannot be called yet.
    outputs = [tool for tool in tools if _is_for_output(tool)]
    steps = [{"call": tool.name, "args": _sample(tool.parameters, tool.parameters)} for tool in outputs]
    match turns[0].request if turns else None:
        case (
            {"response_format": {"json_schema": {"schema": schema}}}
            | {"text": {"format": {"schema": schema}}}
            | {"output_config": {"format": {"schema": schema}}}
            | {"generationConfig": {"responseSchema": schema} | {"responseJsonSchema": schema}}
            | {"format": dict(schema)}
        ):
            steps.append({"say": json.dumps(_sample(schema, schema))})
        case {"response_format": {"type": "json_object"}}:
            steps.append({"say": "{}"})
        case {"messages": messages} if "final_answer(" in str(messages):  # smolagents' CodeAgent
            steps.append({"say": f"<code>final_answer({_SAY['say']!r})</code>"})
    return [tool for tool in tools if tool not in outputs], steps


def _is_for_output(tool: Tool) -> bool:
    """Tell whether a tool only takes the answer. Strands names it after the user's class."""
    return tool.name.startswith(_OUTPUT_TOOLS) or "This StructuredOutputTool" in tool.description


def _sample(schema: Any, root: Json, depth: int = 0) -> Any:
    """Make a simple value of a JSON Schema's type, with only the properties that it requires."""
    if not isinstance(schema, dict) or depth > 8:
        return None
    if "$ref" in schema:
        return _sample(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _sample(options[0], root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    usual = "object" if schema is root or "properties" in schema else "string"
    kind = str(as_list(schema.get("type", usual))[0]).lower()
    if kind == "array":
        return [_sample(schema.get("items", {}), root, depth + 1)]
    if kind == "object":
        properties = schema.get("properties", {})
        return {
            name: _sample(properties.get(name, {}), root, depth + 1) for name in schema.get("required", ())
        }
    return schema.get("minimum", _SAMPLES.get(kind, "example"))


def _case(name: str, user: str, steps: list[Json], expect: Json) -> Json:
    return {"name": name, "user": user, **({"fake": steps} if steps else {}), "expect": expect}


def _text(agent: Json, greeting: Greeting) -> str:
    tools, turns = greeting.tools, greeting.result["turns"]
    names = [name_of(tool, tools) for tool in tools]
    is_passed_on = turns and "Hello" in (turns[0]["reply"] or "") and greeting.steps
    expect: Json = {"calls": {"never": names}} if names else {}
    expect["reply"] = {"$regex": "(?i)hello|hi|help"} if is_passed_on else ANY_REPLY
    text = documents.dump({"agent": agent, "cases": [_case(_NAME, _GREETING, greeting.steps, expect)]})
    drafts = [_draft(name, tool, greeting.steps) for name, tool in zip(names, tools, strict=True)]
    return _HEAD + text + (_NEXT if drafts else "") + "".join(drafts)


def _draft(name: str, tool: Tool, last_steps: list[Json]) -> str:
    """Write a case that calls the tool, as a comment."""
    args = _sample(tool.parameters, tool.parameters)
    ending = [{"say": "Done."} if step == _SAY else step for step in last_steps]
    expect = {"calls": {"includes": [{name: args} if args else name]}}
    case = _case(f"calls {name}", f"Use {tool.name}.", [{"call": name, "args": args}, *ending], expect)
    return "\n" + indent(documents.dump([case]), "  # ", lambda _: True)
