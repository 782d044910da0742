"""Runs cases offline, and mutates those that pass."""

from collections.abc import Sequence
from typing import Any

from agentbench.mutation.engine import CaseMutations, mutate
from agentbench.mutation.summary import summarise
from agentbench.results import Result
from agentbench.runner import Harness, Job, Outcome, printing
from agentbench.runner.vetting import expectations_of
from agentbench.runner.writing import ToolLister

_CONCURRENCY = 8


def mutate_jobs(harness: Harness, jobs: Sequence[Job]) -> tuple[list[Result], dict[str, Any]]:
    """The results and the findings, both in the order of the jobs."""
    done: dict[Job, tuple[Result, CaseMutations]] = {}
    tools = ToolLister(harness.redactor)

    def take(job: Job, outcome: Outcome) -> bool:
        done[job] = outcome.result, _mutations(job, outcome)
        tools.add_to(outcome)
        return True

    harness.run(jobs, take, _CONCURRENCY)
    ordered = [done[job] for job in jobs]
    findings = summarise((_name(result), mutations) for result, mutations in ordered)
    return [result for result, _ in ordered], harness.redactor.data(findings)


def _mutations(job: Job, outcome: Outcome) -> CaseMutations:
    result = outcome.result
    if result["verdict"] != "passed" or outcome.transcript is None:
        skipped = f"it is skipped: {result['skip']}" if "skip" in result else None
        return CaseMutations(not_mutated=result["error"] or skipped or "the case fails")
    case = job.entry.load()
    intended = [*(case.suite.spec.intended or ()), *(case.spec.intended or ())]
    with printing.into(printing.Printed()):  # what a `python` check prints
        return mutate(expectations_of(case), outcome.transcript, intended)


def _name(result: Result) -> dict[str, Any]:
    return {
        "suite": result["suite"],
        "case": result["case"],
        "model": result["model"],
        "file": result["file"],
        "line": result["line"],
    }
