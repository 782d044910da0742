"""Turns the trials of each case into an edit of its file. Every check is first tried on all of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentbench.accepting.pins import candidates
from agentbench.accepting.trials import GUARDS, Observed
from agentbench.checks import Expect, Expectations, evaluate, unknown_tools
from agentbench.checks.call_matching import is_named
from agentbench.checks.scope import Scope
from agentbench.documents import Document
from agentbench.errors import KeyPath, Position, did_you_mean
from agentbench.redaction import Redactor
from agentbench.runner import Entry, Job
from agentbench.specs import FlawsError, validate
from agentbench.suite.editing import CaseEdit
from agentbench.suite.literals import ANY_REPLY
from agentbench.suite.row_templates import RowTemplates
from agentbench.transcript import Tool
from agentbench.values import ABSENT


@dataclass(slots=True)
class Acceptance:
    edits: list[CaseEdit] = field(default_factory=list)
    left_alone: list[tuple[Entry, str]] = field(default_factory=list)  # Each comes with the reason.


def accept(
    found: list[tuple[Job, Observed | str]], entries: Sequence[Entry], redactor: Redactor
) -> Acceptance:
    """Plan the edits. `entries` are all that were loaded, since a check has to fit every row of its case."""
    cases: dict[Position, list[tuple[Job, Observed | str]]] = {}
    for job, observed in found:
        cases.setdefault(job.entry.position, []).append((job, observed))
    loaded, acceptance = Counter(entry.position for entry in entries if not entry.skip), Acceptance()
    for position, own in cases.items():
        trials = [observed for _, observed in own if isinstance(observed, Observed)]
        places = {path: turn for trial in trials for path, turn in trial.places.items()}
        if obstacles := [(job.entry, reason) for job, reason in own if isinstance(reason, str)]:
            acceptance.left_alone.append(obstacles[0])
        elif places and len({job.entry for job, _ in own}) < loaded[position]:
            reason = "a check has to fit all its rows and suites, and only some of them were chosen"
            acceptance.left_alone.append((own[0][0].entry, reason))
        elif None in (checks := [_check(trials, path, turn) for path, turn in places.items()]):
            acceptance.left_alone.append((own[0][0].entry, "no check was found that holds for what it did"))
        elif checks:
            values = {path: redactor.data(value) for path, value in filter(None, checks)}
            acceptance.edits.append(CaseEdit(position, trials[0].written.get("name"), values))
    return acceptance


def notes_on(found: list[tuple[Job, Observed | str]]) -> Iterator[str]:
    """Name the checks that go on failing, the cases whose trials differ, and unknown `read_only` names."""
    first: dict[tuple[str, str], list[str]] = {}
    for job, observed in found:
        if not isinstance(observed, Observed):
            continue
        for key in observed.other_failures:
            yield f"{job.entry.title} still fails its `{key}` check, which is yours to change."
        if observed.places and first.setdefault(job.key[:2], names := _acting(observed)) != names:
            yield f"{job.entry.title} called different tools in its trials, so its check allows each way."
    trials = [observed for _, observed in found if isinstance(observed, Observed)]
    tools = _tools(trials)
    for name in dict.fromkeys(name for trial in trials for name in trial.read_only):
        if not any(is_named(tool, name) for tool in tools):
            hint = did_you_mean(name, [tool.name for tool in tools])
            yield f"`read_only` names `{name}`, which is no tool of the agent. {hint}".strip()


def _acting(trial: Observed) -> list[str]:
    """Name the tool of each call that is not read-only."""
    calls = trial.transcript.calls
    return sorted(call.name for call in calls if not any(is_named(call, name) for name in trial.read_only))


def _check(trials: list[Observed], path: KeyPath, turn: int | None) -> tuple[KeyPath, Any] | None:
    """Return the path and the value of the check to write into this `expect`."""
    part = Document(trials[0].written, Position(""), {})
    old = part.at((*path, "calls")).data if part.reach((*path, "calls")) > len(path) else None
    if old is None and not any(trial.transcript.tools for trial in trials):
        # With no tools, no check on calls could fail.
        return ((*path, "reply"), dict(ANY_REPLY)) if _holds({"reply": ANY_REPLY}, trials, turn) else None
    calls = _for_rows(trials, turn) if trials[0].row is not None else _calls(trials, turn)
    return None if calls is ABSENT else ((*path, "calls"), _with_guards(calls, old))


def _for_rows(trials: list[Observed], turn: int | None) -> Any:
    """Pin each row's own calls if the columns give them, and else what all rows share."""
    rows: dict[str, list[Observed]] = {}
    for trial in trials:
        rows.setdefault(repr(trial.row), []).append(trial)
    templates = RowTemplates(trials[0].written, [own[0].row or {} for own in rows.values()])
    values = [_calls(own, turn) for own in rows.values()]
    calls = ABSENT if ABSENT in values else templates.template(values)
    if calls is ABSENT and (shared := _calls(trials, turn)) is not ABSENT:
        calls = templates.template([shared] * len(rows))
    return calls


def _calls(trials: list[Observed], turn: int | None) -> Any:
    seen = [Scope(trial.transcript, turn).calls for trial in trials]
    for calls in candidates(seen, _tools(trials), trials[0].read_only):
        if _holds({"calls": calls}, trials, turn):
            return calls
    return ABSENT


def _tools(trials: list[Observed]) -> list[Tool]:
    return list({(t.plugin, t.name): t for trial in trials for t in trial.transcript.tools}.values())


def _with_guards(calls: Any, old: Any) -> Any:
    """Add the rules of the old check to the new one."""
    kept = {form: old[form] for form in GUARDS if isinstance(old, dict) and form in old}
    return ({"exactly": calls} if isinstance(calls, list) else calls) | kept if kept else calls


def _holds(checks: dict[str, Any], trials: list[Observed], turn: int | None) -> bool:
    try:
        expect = validate(Expect, checks)
    except FlawsError:
        return False
    expectations = Expectations(whole=expect) if turn is None else Expectations([*[None] * turn, expect])
    for transcript in (trial.transcript for trial in trials):
        evaluation = evaluate(expectations, transcript)
        failed = any(not check.passed and "expect" in check.path for check in evaluation.checks)
        if failed or evaluation.error or unknown_tools(expect, transcript.tools):
            return False
    return True
