"""Writes findings as a suite whose cases fail until the code is mended."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentbench.documents import Document, Reader, dump
from agentbench.errors import KeyPath, UsageError
from agentbench.exploring.exploration import Exploration
from agentbench.exploring.rules import rule_id, rules_of
from agentbench.exploring.shrinking import Finding
from agentbench.exploring.starts import SET_UP_KEYS
from agentbench.exploring.summary import title_of, written_rule
from agentbench.files import relative_to, shown, write_whole
from agentbench.redaction import Redactor
from agentbench.results import BASE
from agentbench.suite import Case, Problems, Suite, cases_of
from agentbench.suite.agent_spec import merged
from agentbench.suite.each import fill

_HEADER = "# `agentbench explore` found these. Each case fails until the code is mended.\n"


def files_for(file: Path, suites: Sequence[Suite]) -> list[Path]:
    """Name a file for each suite. Raises UsageError if one exists, since it may hold earlier findings."""
    stems = [file.stem + "-" + re.sub(r"[^\w.-]", "_", suite.name) for suite in suites]
    files = [file] if len(suites) == 1 else [file.with_stem(stem) for stem in stems]
    if taken := next(filter(Path.exists, files), None):
        raise UsageError(f"{shown(taken)} exists already", hint="Remove it, or give --save another name.")
    return files


def save(found: Exploration, file: Path, redactor: Redactor) -> None:
    """Write the new suite. It merges the old one in, so that it follows when the agent changes."""
    suite, folder = found.suite, file.absolute().parent
    cases = {
        case.name: case for case, _ in cases_of(replace(suite, needs_checks=False), Reader(), Problems())
    }
    data = {
        "<<": {"$file": relative_to(suite.path, folder)},
        "name": f"{suite.name} findings" if file.stem == suite.name else file.stem,
        "model": "fake",
        "always": None,
        "explore": None,
        "keep_state": False,
        "cases": [_case(found, cases[it.done.entry.name], it, folder) for it in found.findings],
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(file, _HEADER + dump(redactor.data(data)).replace('"<<":', "<<:", 1))


def _case(found: Exploration, case: Case, finding: Finding, folder: Path) -> dict[str, Any]:
    suite, fault, done = found.suite, finding.fault, finding.done
    written = fill(case.source.data, case.row) if case.row else case.source.data
    own = {key: _moved(written[key], case.source, (key,), folder) for key in SET_UP_KEYS if key in written}
    if (variant := done.entry.variant) != BASE:
        changes = _moved(suite.spec.variants[variant], suite.source, ("variants", variant), folder)
        own["agent"] = merged(changes, own.get("agent", {}))
    expect: dict[str, Any]
    if fault.kind == "rule":
        path = next(path for path in rules_of(suite.spec.always) if rule_id(path) == fault.what)
        expect = _moved(written_rule(suite, path), suite.source, ("always",), folder)
    elif fault.kind == "tool_crash":
        tools = dict.fromkeys(move.tool for move in done.seen.moves)
        expect = {
            "calls": {"never": [{"call": tool, "error": {"$regex": f"^{fault.what}"}} for tool in tools]}
        }
    else:
        expect = {"stop": "done"}
    if stop := next((turn["stop"] for turn in done.result["turns"] if "stop" in turn), None):
        expect["stop"] = {"$one_of": [stop, "done"]}
    return {
        "name": title_of(suite, finding),
        **own,
        "tool_errors": "allow" if fault.kind == "tool_crash" else "ignore",
        "user": found.starts[done.entry].message,
        "fake": done.seen.steps,
        "expect": expect,
    }


def _moved(data: Any, source: Document, path: KeyPath, folder: Path) -> Any:
    """Rewrite the names of files in the data, so that they lead to the same files from `folder`."""
    if isinstance(data, dict):
        return {
            _moved(k, source, (*path, k), folder): _moved(v, source, (*path, k), folder)
            for k, v in data.items()
        }
    if isinstance(data, list):
        return [_moved(item, source, (*path, index), folder) for index, item in enumerate(data)]
    found = (
        re.fullmatch(r"([^:\n]+\.(?:py|js|ya?ml|json))(:[\w.]+)?", data) if isinstance(data, str) else None
    )
    is_reference = found and (found[2] or path[0] in ("agent", "variants"))
    if found and is_reference and (file := Path(source.locate(path).file).parent / found[1]).is_file():
        return relative_to(file, folder) + (found[2] or "")
    return data
