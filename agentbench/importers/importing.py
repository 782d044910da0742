"""Imports the files that a user names, and writes the suites."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentbench import documents
from agentbench.errors import InvalidInputError, Position, UsageError
from agentbench.files import read_text, shown, write_whole
from agentbench.importers import adk, bfcl, log_cases
from agentbench.importers.suite_draft import SuiteDraft, unused
from agentbench.specs import FlawsError, validate
from agentbench.suite import AgentSpec, invalid
from agentbench.values import equal

_READERS = {"bfcl": bfcl.read, "adk": adk.read, "conversation": log_cases.read}


@dataclass(frozen=True, slots=True)
class Imported:
    files: list[Path]
    cases: int
    notes: list[str]  # Each names a file, and something in it that was assumed or dropped.


def import_files(
    kind: Literal["bfcl", "adk", "conversation"], files: list[Path], out: Path, agent: Path | None = None
) -> Imported:
    """Write a suite for each file. On bad input, raise UsageError and write nothing."""
    if agent and kind == "bfcl":
        raise UsageError("BFCL cases bring their own tools, so they take no --agent")
    spec, agent_line = agent_of(agent, out) if agent else (None, "")
    texts: dict[Path, str] = {}
    notes, cases = [], 0
    names: set[str] = set()
    for file in {file.resolve(): file for file in files}.values():
        draft = SuiteDraft(_name_for(file, names))
        try:
            _READERS[kind](file, draft, spec)
            texts[out / f"{draft.name}.yaml"] = suite_text(draft, agent_line, file)
        except RecursionError:
            raise UsageError("this is nested too deep for a suite", position=Position(str(file))) from None
        if draft.python:
            texts[out / draft.python_file] = draft.python
        notes += [f"{shown(file)}: {note}" for note in dict.fromkeys(draft.notes)]
        cases += len(draft.cases)
    write_suites(texts)
    return Imported(list(texts), cases, notes)


def _name_for(file: Path, taken: set[str]) -> str:
    """Choose a suite name that a run will find, and that is unique even if case is ignored."""
    stem = re.sub(r"(\.(test|evalset))?\.\w+$", "", file.name).lstrip("_.") or "imported"
    folded = stem.casefold().replace(".", "_")
    taken.add(free := unused(folded, taken))
    return stem + free.removeprefix(folded)


def agent_of(path: Path, out: Path, *, as_rules: bool = False) -> tuple[AgentSpec | None, str]:
    """Read the agent from its own file or a suite, and return it with the YAML line that includes it.

    With `as_rules` the file is a suite, which may have no agent.
    """
    hint = "--agent takes a YAML file that holds what `agent:` does, such as `python: app.py:agent`."
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise UsageError(f"{shown(path)} is not a YAML file", hint=hint)
    reader = documents.Reader()
    source = reader.read(path)
    if reader.problems:
        raise InvalidInputError(reader.problems)
    relative = json.dumps(Path(os.path.relpath(path.resolve(), out.resolve())).as_posix(), ensure_ascii=False)
    is_suite = isinstance(source.data, dict) and "agent" in source.data
    line = f"{'<<' if is_suite or as_rules else 'agent'}: {{$file: {relative}}}\n"
    if as_rules and not is_suite:
        return None, line
    source = source.at(("agent",))
    try:
        spec = validate(AgentSpec, source.data)
    except FlawsError as error:
        flaws = (flaw._replace(hint=flaw.hint or hint) for flaw in error.flaws)
        raise invalid(flaws, source.locate) from None
    return spec, line


def suite_text(draft: SuiteDraft, agent_line: str, file: Path) -> str:
    if not draft.cases:
        detail = "\n".join(draft.notes[:10])
        raise UsageError("nothing here could be imported", position=Position(str(file)), detail=detail)
    rest = documents.dump(draft.options | {"cases": list(draft.cases.values())})
    text = documents.dump({"name": draft.name}) + agent_line + rest
    try:
        documents.parse(text, draft.name)
    except UsageError as error:
        raise UsageError(f"no suite can hold this: {error.message}", position=Position(str(file))) from None
    return text


def write_suites(texts: dict[Path, str]) -> None:
    if changed := [path for path, text in texts.items() if path.exists() and not _holds(path, text)]:
        raise UsageError(
            f"this would overwrite other content in {', '.join(map(shown, changed))}",
            hint="Remove what you no longer want, or choose another folder with -o.",
        )
    for path, text in texts.items():
        try:
            if not path.exists():
                write_whole(path, text)
        except OSError as error:
            raise UsageError(f"cannot write {shown(path)}: {error.strerror}") from None


def _holds(path: Path, text: str) -> bool:
    """Tell whether the file has this content. A suite may have it in another layout, or with comments."""
    if (old := read_text(path)) == text:
        return True
    try:
        return path.suffix == ".yaml" and equal(*(documents.parse(t, str(path)).data for t in (old, text)))
    except UsageError:
        return False
