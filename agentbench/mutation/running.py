"""Runs cases offline, and mutates those that pass."""

from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from agentbench.mutation.engine import CaseMutations, mutate
from agentbench.mutation.rows import fold
from agentbench.mutation.summary import summarise
from agentbench.results import Result
from agentbench.runner import Entry, Harness, Job, Outcome
from agentbench.runner.planning.validation import expectations_of
from agentbench.runner.trials import printing
from agentbench.runner.trials.results import ToolLister
from agentbench.suite import Case

_CONCURRENCY = 8


def mutate_jobs(
    harness: Harness, jobs: Sequence[Job], entries: Sequence[Entry]
) -> tuple[list[Result], dict[str, Any]]:
    """The results and the findings, both in the order of the jobs, which were chosen from the entries."""
    outcomes: dict[Job, Outcome] = {}
    harness.run(jobs, lambda job, outcome: bool(outcomes.setdefault(job, outcome)), _CONCURRENCY)
    tools = ToolLister(harness.redactor)
    done: list[tuple[Result, CaseMutations]] = []
    tables: dict[tuple[int, str], list[tuple[Case, CaseMutations]]] = {}  # the rows of each `each`
    with harness.active(), printing.into(printing.Printed()):  # for `python` checks
        for job in jobs:
            outcome, case = outcomes.pop(job), job.entry.load()
            tools.add_to(outcome)
            done.append((outcome.result, found := _mutations(case, outcome, harness)))
            if case.row is not None:
                tables.setdefault((id(case.source), job.model), []).append((case, found))
    suites = {rows[0][0].suite for rows in tables.values()}
    left_out = {id(e.load().source) for e in {*entries} - {job.entry for job in jobs} if e.suite in suites}
    for (source, _), rows in tables.items():
        complete = source not in left_out and not any(found.not_mutated for _, found in rows)
        fold(rows[0][0].source.data, [(case.row or {}, found) for case, found in rows], complete=complete)
    findings = summarise((_name(result), mutations) for result, mutations in done)
    return [result for result, _ in done], harness.redactor.data(findings)


def _mutations(case: Case, outcome: Outcome, harness: Harness) -> CaseMutations:
    result, transcript = outcome.result, outcome.transcript
    if result["verdict"] != "passed" or transcript is None:
        skipped = f"it is skipped: {result['skip']}" if "skip" in result else None
        return CaseMutations(not_mutated=result["error"] or skipped or "the case fails")
    intended = [*(case.suite.spec.intended or ()), *(case.spec.intended or ())]
    expectations = expectations_of(case)
    work = partial(mutate, expectations, transcript, intended, is_row=case.row is not None)
    if not expectations.functions:
        return work()
    # A check that ends on the real transcript may never end on a mutant.
    context, answer = copy_context(), SimpleQueue[CaseMutations]()
    Thread(target=lambda: answer.put(context.run(work)), daemon=True).start()
    try:
        return answer.get(timeout=case.timeout)
    except Empty:
        harness.abandoned = True
        return CaseMutations(not_mutated=f"its `python` checks were still running after {case.timeout:g} s")


def _name(result: Result) -> dict[str, Any]:
    return {
        "suite": result["suite"],
        "case": result["case"],
        "model": result["model"],
        "file": result["file"],
        "line": result["line"],
    }
