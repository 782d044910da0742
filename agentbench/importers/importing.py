"""Imports the files that a user names, and writes the suites."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentbench.errors import Position, UsageError
from agentbench.files import shown
from agentbench.importers import adk, bfcl, log_cases
from agentbench.importers.suite_draft import SuiteDraft, unused
from agentbench.importers.writing import agent_of, suite_text, write_suites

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
