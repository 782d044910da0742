"""Writes keys.md and commands.md from the suite schema and the parser. Run it after changing either."""

import json
from argparse import Action, ArgumentParser
from pathlib import Path
from typing import Any

from agentbench.cli.arguments import GOALS, parser
from agentbench.specs import keys_of
from agentbench.suite.case_spec import SharedSpec
from agentbench.suite.schema import json_schema
from agentbench.values import as_list

Json = dict[str, Any]

NOTICE = "<!-- `python docs/generate.py` writes this page. Edit the descriptions in the source. -->"
SHARED = "Suite or case"
# Each part of the schema has a heading, and a page that explains it.
SECTIONS = {
    "SuiteSpec": ("Suite", "suites.md"),
    "CaseSpec": ("Case", "suites.md"),
    "SharedSpec": (SHARED, "suites.md"),
    "TurnSpec": ("Turn", "concepts.md"),
    "Expect": ("Checks", "checks.md"),
    "Calls": ("Calls", "checks.md#calls"),
    "Criterion": ("Criterion", "judging.md"),
    "PythonCheck": ("Python check", "checks.md#checks-in-python"),
    "Step": ("Fake step", "suites.md#the-fake-model"),
    "FakeCall": ("Fake call", "suites.md#the-fake-model"),
    "FakeRule": ("Fake rule", "suites.md#the-fake-model"),
    "Stub": ("Stub", "suites.md#stubs"),
    "HttpSpec": ("HTTP answer", "offline.md"),
    "Product": ("Product", "suites.md#rows"),
    "Simulation": ("Simulated user", "judging.md#a-model-as-the-user"),
    "ExploreSpec": ("Exploration", "explore.md"),
    "AgentSpec": ("Agent", "suites.md#the-agent"),
    "ToolSpec": ("Tool", "kernel.md#describe-an-agent-in-a-suite"),
    "PluginSpec": ("Plugin", "plugins.md"),
    "FiltersSpec": ("Filters", "kernel.md#filters"),
    "SettingsSpec": ("Settings", "kernel.md#the-loop"),
    "GroupSpec": ("Group", "kernel.md#groups"),
    "Termination": ("Termination", "kernel.md#groups"),
}
TYPES = {"string": "text", "array": "list", "object": "mapping", "boolean": "true or false"}


def link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def forms_of(field: Json) -> list[str]:
    """Name each form that a value may take. All may be a `$file` or an expression, so those are left out."""
    if "anyOf" in field:
        return list(dict.fromkeys(form for option in field["anyOf"] for form in forms_of(option)))
    name = field.get("$ref", "").rpartition("/")[2]
    if name == "Later" or field.get("type") == "null":
        return []
    if "$ref" in field:
        return [link(SECTIONS[name][0])]
    if "enum" in field:
        return [f"`{choice}`" for choice in field["enum"]]
    for inner, words in (("items", "list of"), ("additionalProperties", "names to")):
        forms = forms_of(field[inner]) if isinstance(field.get(inner), dict) else []
        if parts := [form for form in forms if form.startswith("[")]:
            return [f"{words} {parts[0]}"]
    return [TYPES.get(kind, kind) for kind in as_list(field.get("type", "any"))]


def key_row(key: str, field: Json, is_required: bool) -> list[str]:
    default = field.get("default")
    shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
    return [
        f"`{key}`",
        ", ".join(forms_of(field)),
        "required" if is_required else shown,
        field["description"],
    ]


def keys_page() -> str:
    schema = json_schema()
    models = schema["$defs"]
    shared = {key: schema["properties"][key] for key in keys_of(SharedSpec)}
    models |= {"SuiteSpec": schema, "SharedSpec": {"description": SharedSpec.__doc__, "properties": shared}}
    parts = [
        "# Suite keys",
        NOTICE,
        "This page lists every key of a suite. Any value may also be [a `$file`](suites.md#yaml-and-file).\n"
        "To get these descriptions in your editor, run `agentbench schema > suite.schema.json`,\n"
        "and start a suite with `# yaml-language-server: $schema=../suite.schema.json`.",
    ]
    for name, (heading, page) in SECTIONS.items():
        model, inherits = models[name], name in ("SuiteSpec", "CaseSpec")
        more = f" It also takes the keys under {link(SHARED)}." if inherits else ""
        rows = [
            key_row(key, field, key in model.get("required", ()))
            for key, field in model["properties"].items()
            if not (inherits and key in shared)
        ]
        parts += [f"## {heading}", f"{model['description']}{more} See [the guide]({page})."]
        parts.append(table(["Key", "Takes", "Default", "Meaning"], rows))
    return "\n\n".join(parts) + "\n"


def spelling(option: Action) -> str:
    value = "" if option.nargs == 0 else str(option.metavar or "/".join(option.choices or ()))
    value += "…" if option.nargs in ("+", "*") else ""
    return f"`{' '.join(filter(None, [', '.join(option.option_strings), value]))}`"


def option_rows(command: ArgumentParser) -> list[list[str]]:
    return [
        [spelling(option), f"{option.help}{'; required' * bool(option.required and option.option_strings)}"]
        for option in command._actions
        if option.dest != "help"
    ]


def commands_page() -> str:
    commands: Any = next(action.choices for action in parser()._actions if action.dest == "command")
    parts = [
        "# Commands",
        NOTICE,
        "Without a path, a command takes the project's `suites` setting, by default `suites/`.\n"
        "[Results](results.md) has the exit codes and the files that a run writes.",
        table(["To", "Use"], [[goal, ", ".join(map(link, names))] for goal, names in GOALS.items()]),
    ]
    of_run = option_rows(commands["run"])
    for name in (name for names in GOALS.values() for name in names):
        rows, text = option_rows(commands[name]), commands[name].description
        if name != "run" and len(same := [row for row in rows if row in of_run]) > 4:
            rows = [row for row in rows if row not in same]
            text += f" As in {link('run')}, it takes {', '.join(row[0] for row in same)}."
        parts += [f"## {name}", text, *([table(["Argument", "Meaning"], rows)] if rows else [])]
    return "\n\n".join(parts) + "\n"


PAGES = {"keys.md": keys_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
