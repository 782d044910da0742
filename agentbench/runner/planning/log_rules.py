"""Makes of a suite the one case by which `check` judges every logged conversation."""

from collections.abc import Iterator
from dataclasses import replace

from agentbench.checks import Expectations
from agentbench.errors import UsageError
from agentbench.runner.planning import validation
from agentbench.runner.project import Project
from agentbench.specs import Flaw, validate
from agentbench.suite import AgentSpec, Case, Suite, case_in
from agentbench.suite.spec import SuiteSpec

_KEPT = ("always", "judge_model", "tool_errors", "timeout", "tags", "keep_state")
_NOT_IN_LOGS = ("state", "same_state_as", "raises", "request")


def case_for_logs(suite: Suite) -> Case:
    """Make a case of the suite's rules alone, so that no agent or fixture is imported."""
    if suite.spec.always is None or suite.spec.always.is_empty:
        hint = "Logs are judged by the suite's `always`, such as `always: {calls: {never: [refund]}}`."
        raise UsageError("this suite has no rule", position=suite.source.start, hint=hint)
    spec = validate(SuiteSpec, {}).replace(**{key: getattr(suite.spec, key) for key in _KEPT})
    case: Case = case_in(
        replace(suite, spec=spec, agent=validate(AgentSpec, {})), {"name": "log", "user": ""}
    )
    return case


def flaws_of(case: Case, expectations: Expectations, project: Project) -> Iterator[Flaw]:
    yield from validation.grader_flaws(case, expectations, project)
    for key in _NOT_IN_LOGS:
        if getattr(expectations.always, key) is not None:
            hint = "Give `--rules` a suite without it."
            yield Flaw(("always", key), f"a log does not hold what `{key}` checks", hint)
