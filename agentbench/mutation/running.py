"""Runs cases offline, and mutates those that pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentbench.errors import Position
from agentbench.mutation.engine import CaseMutations, mutate
from agentbench.mutation.rows import fold
from agentbench.mutation.summary import summarise
from agentbench.redaction import Redactor
from agentbench.results import Result, side_of
from agentbench.runner import Entry, Harness, Job, Outcome
from agentbench.runner.journal.tool_lists import ToolLister
from agentbench.runner.trials.trial import Trial
from agentbench.suite.editing import CaseEdit
from agentbench.values import equal


@dataclass(slots=True)
class _Mutated:
    """What a worker found for one case."""

    mutations: CaseMutations
    name: Any = None  # as the file has it
    row: dict[str, Any] | None = None
    written: Any = None  # the case as its file has it, if it comes from a row


def mutate_jobs(
    harness: Harness, jobs: Sequence[Job], entries: Sequence[Entry]
) -> tuple[list[Result], dict[str, Any], list[CaseEdit], list[CaseEdit]]:
    """Return the results, the findings, the suggestions that all sides share as edits, and the others.

    The jobs come from the entries.
    """
    outcomes: dict[Job, Outcome] = {}
    jobs = [replace(job, then=_mutate) for job in jobs]
    harness.run(jobs, lambda job, outcome: bool(outcomes.setdefault(job, outcome)))
    tools, left_out = ToolLister(), {entry.position for entry in {*entries} - {job.entry for job in jobs}}
    done: list[tuple[Result, CaseMutations]] = []
    tables: dict[tuple[Position, str, str], list[_Mutated]] = {}  # the rows of each `each`
    sides: dict[Position, dict[tuple[str, str], list[_Mutated]]] = {}
    for job in jobs:
        tools.add_to(outcome := outcomes.pop(job))
        found = outcome.extra or _Mutated(CaseMutations(not_mutated=_why_not_mutated(job, outcome.result)))
        done.append((outcome.result, found.mutations))
        sides.setdefault(job.entry.position, {}).setdefault((job.entry.suite.name, job.key.side), []).append(
            found
        )
        if found.row is None:
            left_out.add(job.entry.position)
        else:
            tables.setdefault((job.entry.position, job.entry.suite.name, job.key.side), []).append(found)
    for (position, *_), rows in tables.items():
        complete = position not in left_out and not any(row.mutations.not_mutated for row in rows)
        fold(rows[0].written, [(row.row or {}, row.mutations) for row in rows], complete=complete)
    findings = summarise((_name(result), mutations) for result, mutations in done)
    edits = [_edits(position, [*own.values()], harness.redactor) for position, own in sides.items()]
    shared, unshared = [edit for edit, _ in edits if edit.values], [edit for _, edit in edits if edit.values]
    return [result for result, _ in done], harness.redactor.data(findings), shared, unshared


def _edits(position: Position, sides: list[list[_Mutated]], redactor: Redactor) -> tuple[CaseEdit, CaseEdit]:
    """Return the suggestions that every model and suite of a case has, and those that only some have."""
    suggested = [
        {
            own.key_path: own.value
            for row in rows
            for each in row.mutations.survivors
            if (own := each.suggestion)
        }
        for rows in sides
    ]
    shared, unshared = (CaseEdit(position, sides[0][0].name, {}) for _ in range(2))
    for values in suggested:
        for path, value in values.items():
            edit = shared if all(equal(value, other.get(path)) for other in suggested) else unshared
            edit.values.setdefault(path, redactor.data(value))
    return shared, unshared


def _mutate(trial: Trial, result: Result) -> _Mutated | None:
    """This runs in the worker, which has the transcript and the user's `python` checks."""
    if result["verdict"] != "passed":
        return None
    case, is_row = trial.case, trial.case.row is not None
    intended = [*(case.suite.spec.intended or ()), *(case.spec.intended or ())]
    mutations = mutate(
        trial.expectations, trial.transcript, intended, read_only=case.suite.spec.read_only, is_row=is_row
    )
    return _Mutated(mutations, case.source.data.get("name"), case.row, case.source.data if is_row else None)


def _why_not_mutated(job: Job, result: Result) -> str:
    if result["verdict"] == "passed":  # a check that ends on the real transcript may never end on a mutant
        return f"its `python` checks were still running after {job.entry.timeout:g} s"
    return result["error"] or (f"it is skipped: {result['skip']}" if "skip" in result else "the case fails")


def _name(result: Result) -> dict[str, Any]:
    return {
        "suite": result["suite"],
        "case": result["case"],
        "model": side_of(result),
        "file": result["file"],
        "line": result["line"],
    }
