"""Writes drafts as suite files, with the line that includes the user's agent."""

import json
import os
from pathlib import Path

from agentbench import documents
from agentbench.errors import InvalidInputError, Position, UsageError
from agentbench.files import read_text, shown, write_whole
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.specs import FlawsError, validate
from agentbench.suite import AgentSpec, invalid
from agentbench.values import equal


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
    """Write a draft as YAML. Raises UsageError at its source `file` if it would not load."""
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
    """Write the files that do not exist yet, or none if one would replace other content."""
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
