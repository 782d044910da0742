"""Runs tries through the harness, and returns them in the order in which they were planned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentbench.exploring.model import Plan
from agentbench.exploring.trial import ExploringTrial, Observation, observe
from agentbench.results import Result
from agentbench.runner import Entry, Harness, Job, Outcome


@dataclass(slots=True)
class Try:
    entry: Entry
    result: Result
    seen: Observation
    is_lost: bool = False  # It timed out or ended its process, so `seen` has only its `problem`.


def run_plans(
    harness: Harness, plans: Sequence[tuple[Entry, Plan]], then: Callable[..., Any]
) -> list[Outcome]:
    return harness.outcomes(
        [Job(entry, "fake", then=then, make_trial=partial(ExploringTrial, plan)) for entry, plan in plans]
    )


def run_tries(harness: Harness, plans: Sequence[tuple[Entry, Plan]]) -> list[Try]:
    return [
        Try(entry, it.result, it.extra or Observation(problem=it.result["error"] or ""), is_lost=not it.extra)
        for (entry, _), it in zip(plans, run_plans(harness, plans, observe), strict=True)
    ]
