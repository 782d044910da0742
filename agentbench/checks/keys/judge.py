"""Defines the check key `judge`, which reads the findings that the judge left in the transcript."""

from agentbench.checks.keys.base import ListKey
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.errors import CaseError
from agentbench.transcript import Finding


class JudgeKey(ListKey):
    name = "judge"
    takes = "a criterion in words"

    def summary(self, scope: Scope, item: str) -> str:
        return f"The judge finds “{item}” met.{_reason(_finding(scope, item))}"

    def test(self, scope: Scope, item: str) -> LazyFailure:
        if (finding := _finding(scope, item)).met is True:
            return None
        criterion = " ".join(item.split())
        return lambda: Failure("judge", f"The judge finds “{criterion}” not met:{_reason(finding)}")


def _reason(finding: Finding) -> str:
    return "".join(f"\n  {line}" for line in finding.reason.splitlines())


def _finding(scope: Scope, criterion: str) -> Finding:
    findings = scope.transcript.findings if scope.index is None else scope.turns[0].findings
    if criterion not in findings:
        raise CaseError("unobserved", f"the judge gave no verdict on “{criterion}”")
    return findings[criterion]
