"""Runs cases offline, and mutates those that pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agentbench.errors import Position
from agentbench.mutation.engine import CaseMutations, mutate
from agentbench.mutation.rows import fold
from agentbench.mutation.summary import summarise
from agentbench.redaction import Redactor
from agentbench.results import Result, side_of
from agentbench.runner import Entry, Harness, Job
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


class MutationRun(NamedTuple):
    results: list[Result]
    findings: dict[str, Any]  # as `--json` prints them
    edits: list[CaseEdit]  # the suggestions that every side of a case has
    disputed: list[CaseEdit]  # those that only some of its models, variants or suites have


_Sides = dict[tuple[str, str], list[_Mutated]]  # one case's rows, by suite and side


def mutate_jobs(harness: Harness, jobs: Sequence[Job], entries: Sequence[Entry]) -> MutationRun:
    """Run and mutate the jobs. `entries` are all the cases that they were chosen from."""
    outcomes = harness.outcomes([replace(job, then=_mutate) for job in jobs])
    tools, left_out = ToolLister(), {entry.position for entry in {*entries} - {job.entry for job in jobs}}
    done: list[tuple[Result, CaseMutations]] = []
    cases: dict[Position, _Sides] = defaultdict(lambda: defaultdict(list))
    for job, outcome in zip(jobs, outcomes, strict=True):
        tools.add_to(outcome)
        found = outcome.extra or _Mutated(CaseMutations(not_mutated=_why_not_mutated(job, outcome.result)))
        done.append((outcome.result, found.mutations))
        cases[job.entry.position][job.key.suite, job.key.side].append(found)
        if found.row is None:
            left_out.add(job.entry.position)
    for position, sides in cases.items():
        for side in sides.values():
            if rows := [each for each in side if each.row is not None]:
                complete = position not in left_out and not any(row.mutations.not_mutated for row in rows)
                fold(rows[0].written, [(row.row or {}, row.mutations) for row in rows], complete=complete)
    findings = summarise((_name(result), mutations) for result, mutations in done)
    run = MutationRun([result for result, _ in done], harness.redactor.data(findings), [], [])
    for position, sides in cases.items():
        _add_edits(run, position, [*sides.values()], harness.redactor)
    return run


def _add_edits(run: MutationRun, position: Position, sides: list[list[_Mutated]], redactor: Redactor) -> None:
    suggested = [
        {own.key_path: own.value for row in rows for own in row.mutations.suggestions} for rows in sides
    ]
    shared, disputed = (CaseEdit(position, sides[0][0].name, {}) for _ in range(2))
    for values in suggested:
        for path, value in values.items():
            edit = shared if all(equal(value, other.get(path)) for other in suggested) else disputed
            edit.values.setdefault(path, redactor.data(value))
    if shared.values:
        run.edits.append(shared)
    if disputed.values:
        run.disputed.append(disputed)


def _mutate(trial: Trial, result: Result) -> _Mutated | None:
    """Mutate a passing trial. This runs in the worker, which has the user's `python` checks."""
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
