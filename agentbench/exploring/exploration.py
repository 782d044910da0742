"""Explores one suite, from its cases' starts to its findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import inf
from pathlib import Path

from agentbench.checks.call_matching import is_named
from agentbench.checks.keys.same_state import NO_CALLS
from agentbench.documents import Reader
from agentbench.errors import UsageError, did_you_mean
from agentbench.exploring.model import Plan
from agentbench.exploring.rules import Fault
from agentbench.exploring.search import Search, Tally
from agentbench.exploring.shrinking import Finding, findings_of
from agentbench.exploring.starts import Start, describe_start
from agentbench.exploring.tries import Try, run_plans
from agentbench.files import shown
from agentbench.results import Result
from agentbench.runner import Entry, Harness
from agentbench.suite import Problems, Suite, load_suite
from agentbench.suite.spec import ExploreSpec
from agentbench.values import is_number

_EXAMPLES, _EXAMPLES_FOR_EACH_SET_UP = 1000, 100


@dataclass(frozen=True, slots=True)
class Budget:
    seed: int = 0
    examples: int | None = None
    seconds: float | None = None


@dataclass(slots=True)
class Exploration:
    suite: Suite
    spec: ExploreSpec
    entries: list[Entry]
    starts: dict[Entry, Start] = field(default_factory=dict)
    unusable: list[Result] = field(default_factory=list)  # These cases fail even if no tool is called.
    tally: Tally = field(default_factory=Tally)
    findings: list[Finding] = field(default_factory=list)
    unconfirmed: list[Fault] = field(default_factory=list)  # These did not show again from a clean start.


def suites_to_explore(files: Sequence[Path], named: Sequence[Path]) -> list[tuple[Suite, ExploreSpec]]:
    """Read the suites that list tools. Raises UsageError if none does, or one that was `named` does not."""
    reader, problems = Reader(), Problems()
    suites = [load_suite(file, reader, problems) for file in files]
    problems.raise_any()
    listing = [(suite, suite.spec.explore) for suite in suites if suite.spec.explore]
    for suite in suites:
        if not suite.spec.explore and (not listing or any(map(suite.path.samefile, named))):
            raise UsageError(
                f"{shown(suite.path)} does not list the tools that `explore` may call",
                hint="They really run, with made-up arguments. List them in `explore: {tools: [NAME, …]}`.",
            )
        if suite.spec.explore and suite.agent and suite.agent.is_remote:
            message = "a remote service has its own model, whose place `explore` cannot take"
            hint = "Have the harness run the service, with `start`."
            raise UsageError(message, position=suite.source.locate(("agent", "url")), hint=hint)
    return listing


def explore(
    harness: Harness, suite: Suite, spec: ExploreSpec, entries: list[Entry], budget: Budget
) -> Exploration:
    # Only the suite's own `same_state_as` is judged, so the reference calls of its cases must not be made.
    calls = suite.spec.always.same_state_as if suite.spec.always else None
    entries = [
        replace(entry, references=(calls,) if calls and calls != NO_CALLS else ()) for entry in entries
    ]
    found, idle = Exploration(suite, spec, entries), []
    outcomes = run_plans(harness, [(entry, Plan()) for entry in entries], describe_start)
    for entry, outcome in zip(entries, outcomes, strict=True):
        if (start := outcome.extra) and start.idle.is_finished:
            found.starts[entry] = start
            idle.append(Try(entry, outcome.result, start.idle))
        else:
            found.unusable.append(outcome.result)
    if not found.starts:
        return found
    _require_tools(found)
    search = Search(harness, found.starts, budget.seed)
    for done in idle:
        search.note_faults(done)
    usual = max(_EXAMPLES, _EXAMPLES_FOR_EACH_SET_UP * len({start.set_up for start in found.starts.values()}))
    search.run(budget.examples or (inf if budget.seconds else usual), budget.seconds or inf)
    found.tally = search.tally
    pools = next(iter(found.starts.values())).pools
    numbers = list({known.value: None for pool in pools for known in pool if is_number(known.value)})
    for fault, suspects in search.suspects.items():
        if own := findings_of(harness, fault, chain(*suspects.values()), numbers):
            found.findings += own
        else:
            found.unconfirmed.append(fault)
    found.findings.sort(key=lambda finding: (finding.fault.kind != "rule", finding.fault))
    return found


def _require_tools(found: Exploration) -> None:
    """Raise for an unknown tool. An outside agent may offer some only later, so one is enough there."""
    tools = [tool for start in found.starts.values() for tool in start.tools]
    unknown = [name for name in found.spec.tools if not any(is_named(tool, name) for tool in tools)]
    if unknown and (unknown == found.spec.tools or found.entries[0].agent.is_on_kernel):
        raise UsageError(
            f"the agent offers its model no tool `{unknown[0]}`",
            position=found.suite.source.locate(("explore", "tools", found.spec.tools.index(unknown[0]))),
            hint=did_you_mean(unknown[0], [tool.name for tool in tools])
            or "Tools that are called through text or code cannot be explored.",
        )
