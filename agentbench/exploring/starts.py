"""Learns what each case offers the search, from a try in which the model calls nothing."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentbench.checks.call_matching import is_named
from agentbench.exploring.pool import Known, constants_of_project, values_in, values_in_state, words_in
from agentbench.exploring.rules import EXPLORED_KEYS
from agentbench.exploring.trial import ExploringTrial, Observation, first_message, observe, own_steps
from agentbench.results import Result
from agentbench.runner.trials.trial import Trial
from agentbench.suite import Case, fingerprint
from agentbench.suite.each import fill, variables
from agentbench.templates import TemplateError, render
from agentbench.transcript import Tool

SET_UP_KEYS = ("agent", "given", "history", "stubs", "http", "now", "fixture")


@dataclass(slots=True)
class Start:
    set_up: str  # Cases that start alike have the same fingerprint here.
    message: str
    tools: list[Tool]
    own_calls: list[tuple[str, dict[str, Any]]]  # These are the case's calls of listed tools.
    pools: list[list[Known]]  # The first has the values of the state.
    idle: Observation  # This is what happens without any call.


def describe_start(trial: Trial, result: Result) -> Start:
    assert isinstance(trial, ExploringTrial)
    case, tools = trial.original, trial.transcript.tools
    written = fill(case.source.data, case.row) if case.row else case.source.data
    always = case.suite.source.data.get("always") or {}
    own_calls = _own_calls(case, tools)
    in_rules = values_in([always.get(key) for key in EXPLORED_KEYS if key != "python"])
    in_case = values_in([[args for _, args in own_calls], case.given]) + words_in(first_message(case))
    # What the plugins, the fixture or the context hold says more than the other variables of the modules.
    held = {path: value for path, value in trial.start.items() if not str(path[0]).endswith(".py")}
    in_state = values_in_state(trial.start)
    pools = [
        [known for known in pool if trial.redactor.data(known.value) == known.value]
        for pool in (values_in_state(held) or in_state, in_state, in_rules, in_case, constants_of_project())
    ]
    return Start(
        fingerprint([written.get(key) for key in SET_UP_KEYS]),
        first_message(case),
        tools,
        own_calls,
        pools,
        observe(trial, result),
    )


def _own_calls(case: Case, tools: list[Tool]) -> list[tuple[str, dict[str, Any]]]:
    assert case.suite.spec.explore
    steps = [
        step for own in (*own_steps(case), *(rule.steps for rule in case.suite.spec.fake)) for step in own
    ]
    found = []
    for call in (call for step in steps for call in ([step] if step.call else step.calls or ())):
        named = [tool for tool in tools if is_named(tool, call.call or "")]
        for name in case.suite.spec.explore.tools:
            if isinstance(call.args or {}, dict) and any(is_named(tool, name) for tool in named):
                with suppress(TemplateError):  # It reads a result, which only the search can supply.
                    found.append((name, render(call.args or {}, variables(case.row))))
    return found
