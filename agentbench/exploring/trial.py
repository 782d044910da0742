"""Runs one try in a worker: a case's set-up and first message, with the exploring model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from agentbench.agents import Driver
from agentbench.channels import Step
from agentbench.checks.evaluation import NO_CHECK
from agentbench.checks.tool_errors import went_through
from agentbench.errors import CaseError, KeyPath
from agentbench.exploring import rules
from agentbench.exploring.features import contexts_of, outcomes_of
from agentbench.exploring.model import ExploringModel, Plan
from agentbench.exploring.moves import Move, Moves
from agentbench.exploring.rules import Fault
from agentbench.exploring.state import State, changes, state_reader, without_aliases
from agentbench.results import Result
from agentbench.runner import Job
from agentbench.runner.planning.loading import LoadedCase
from agentbench.runner.trials.trial import Services, Trial
from agentbench.suite import Case
from agentbench.transcript import Call
from agentbench.turn_input import TurnInput, input_text
from agentbench.values import ABSENT, is_number
from agentbench.walking import leaves

_MOST_CHANGES = 50


@dataclass(slots=True)
class SeenCall:
    """What came of one move."""

    move: Move
    args: Any  # These are the arguments as they were sent.
    went_through: bool
    changed_state: bool
    is_unwatched: bool  # It counts as having run, though that was not seen.
    outcomes: list[str]
    contexts: list[str]


@dataclass(slots=True)
class Observation:
    """What came of one try."""

    calls: list[SeenCall] = field(default_factory=list)
    faults: dict[Fault, tuple[str, str]] = field(default_factory=dict)  # Each has a message and a traceback.
    judged: list[str] = field(default_factory=list)  # These are the ids of the rules that held or broke.
    problem: str = ""  # This says why a rule, or the whole try, could not be judged.
    is_finished: bool = False
    changes: list[tuple[KeyPath, Any, Any]] = field(default_factory=list)
    rule_state: dict[str, Any] = field(default_factory=dict)  # These are the values that `state` rules read.
    steps: list[dict[str, Any]] = field(default_factory=list)  # These are fake steps that do the same.

    @property
    def moves(self) -> Moves:
        return tuple(call.move for call in self.calls)


class ExploringTrial(Trial):
    """Runs a case's set-up and first message, with the exploring model in the place of its own."""

    def __init__(self, plan: Plan, job: Job, loaded: LoadedCase, services: Services) -> None:
        self.original = loaded.case()
        agent = replace(job.entry.agent, models=(None,))
        job = replace(job, entry=replace(job.entry, agent=agent, records=False, helpers=()))
        super().__init__(job, replace(loaded, case=lambda: _explored(self.original)), services)
        self.redactor = services.redactor
        self.expectations.allow_stops = True
        self.context.models = lambda _: "fake"
        explore = self.original.suite.spec.explore
        assert explore
        self.channel.script = self.model = ExploringModel(explore.tools, plan, own_steps(self.original)[0])
        written = leaves(self.original.suite.source.data.get("always"))
        self.limits = [0, *(value for _, value in written if is_number(value))]
        self.error: CaseError | None = None
        self.start: State = {}
        self.end: State = {}

    def run(self) -> CaseError | None:
        self.error = super().run()
        return self.error

    def take_turn(self, driver: Driver, user: TurnInput, steps: list[Step] | None, path: KeyPath) -> None:
        self.model.read_state = read = state_reader(driver)
        self.start = read()
        try:
            super().take_turn(driver, user, [], path)
        finally:
            self.end = read()


def first_message(case: Case) -> str:
    spec = case.spec
    if spec.simulate:
        return spec.simulate.goal
    return input_text(spec.turns[0].input if spec.turns else spec.user or "")


def own_steps(case: Case) -> list[Sequence[Step]]:
    """List the fake steps of each of the case's turns."""
    return [turn.fake or () for turn in case.spec.turns or ()] or [case.spec.fake or ()]


def _explored(case: Case) -> Case:
    """Keep the case's set-up and first message, and the rules that can be explored. It starts clean."""
    always = rules.explored_part(case.suite.spec.always)
    suite = replace(case.suite, spec=case.suite.spec.replace(always=always, keep_state=False))
    dropped = dict.fromkeys(("turns", "simulate", "fake", "expect"))
    spec = case.spec.replace(**dropped | {"user": first_message(case), "tool_errors": "ignore"})
    agent = case.agent.replace(restart=True) if case.agent.start else case.agent
    return replace(case, suite=suite, spec=spec, agent=agent)


def observe(trial: Trial, result: Result) -> Observation:
    """Say what came of a try. It is redacted here, since only a worker knows the keys in the modules."""
    assert isinstance(trial, ExploringTrial)
    seen, redact = _observation(trial, result), trial.redactor.data

    def hidden(value: Any) -> Any:
        return value if value is ABSENT else redact(value)

    seen.problem = redact(seen.problem)
    if seen.faults:
        seen.faults = {fault: (redact(text), redact(trace)) for fault, (text, trace) in seen.faults.items()}
        seen.changes = [(path, hidden(old), hidden(new)) for path, old, new in seen.changes]
        seen.steps = redact(seen.steps)
        for call in seen.calls:
            call.args = redact(call.args)
    return seen


def _observation(trial: ExploringTrial, result: Result) -> Observation:
    error, calls, steps = trial.error, trial.transcript.calls, trial.model.steps
    seen = Observation(_seen_calls(trial), is_finished=error is None, steps=steps)
    seen.changes = without_aliases(list(islice(changes(trial.start, trial.end), _MOST_CHANGES)))
    if error and error.kind != "crash":
        seen.problem = error.message
        return seen
    seen.faults = {fault: (c.error or "", c.trace) for c in calls if (fault := rules.tool_crash(c))}
    if error:
        if steps[-1:] != [closing := trial.model.closing()]:
            steps.append(closing)
        if fault := rules.agent_crash(error, calls):
            seen.faults[fault] = error.message, error.detail
        seen.problem = "the agent raised before its turn ended"
        return seen
    state = trial.transcript.turns[-1].state
    seen.rule_state = {path: state.get(path) for path in trial.expectations.state_paths}
    seen.judged = [check["id"] for check in result["checks"]]
    seen.faults |= {Fault("rule", c["id"]): (c["message"], "") for c in result["checks"] if not c["passed"]}
    seen.problem = (result["error"] or "").replace(NO_CHECK, "")
    return seen


def _seen_calls(trial: ExploringTrial) -> list[SeenCall]:
    played, seen, earlier = trial.model.played, [], list[Call]()
    for index, each in enumerate(played):
        if not (call := trial.channel.builder.calls.get(each.asked)):
            continue
        after = next((it.state_before for it in played[index + 1 :] if not it.move.is_parallel), trial.end)
        is_through = went_through(call) and (call.has_ended or bool(call.ran))
        is_change = after != each.state_before
        outcomes = outcomes_of(call, each.state_before, after, trial.limits)
        contexts = contexts_of(call, earlier, outcomes[-1] if is_change else "") if is_through else []
        seen.append(
            SeenCall(each.move, call.args, is_through, is_change, call.ran is None, outcomes, contexts)
        )
        if is_through:
            earlier.append(call)
    return seen
