"""Defines the check key `judge`, which reads the findings that the judge left in the transcript."""

from collections.abc import Iterable
from typing import Annotated, Any

from agentbench.checks.criteria import Criterion, built_in
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.errors import CaseError
from agentbench.results import FindingResult
from agentbench.specs import NOT_EMPTY, Before, Name
from agentbench.transcript import Finding
from agentbench.values import as_list


def _long_form(written: Any) -> Any:
    if isinstance(written, str) and written.strip():
        return {"name" if built_in(written) else "criterion": written}
    if not isinstance(written, dict):
        raise ValueError("`judge` takes a criterion in words or `{name, criterion, …}`, or a list of them")
    return written


_Item = Annotated[Criterion, Before(_long_form, Name | Criterion)]
Criteria = Annotated[list[_Item] | None, NOT_EMPTY, Before(as_list, _Item | list[_Item])]


class JudgeKey(CheckKey):
    def rules(self, value: list[Criterion]) -> Iterable[Rule]:
        return [(("judge", index), _message, _test, (each,)) for index, each in enumerate(value)]


def _test(scope: Scope, criterion: Criterion) -> LazyFailure:
    scope.require_seen("text")
    finding = _finding(scope, criterion)
    scope.grades.findings.append(_record(criterion, finding, scope.index))
    if criterion.name or criterion.scale:
        scope.grades.add_score(criterion.label, finding.value)
    if criterion.is_met_by(finding.value):
        return None
    return lambda: Failure("judge", _message(scope, criterion))


def _finding(scope: Scope, criterion: Criterion) -> Finding:
    findings = scope.transcript.findings if scope.index is None else scope.turns[0].findings
    if criterion.question not in findings:
        raise CaseError("unobserved", f"the judge gave no verdict on “{criterion.label}”")
    return findings[criterion.question]


def _message(scope: Scope, criterion: Criterion) -> str:
    finding, label = _finding(scope, criterion), " ".join(criterion.label.split())
    is_met = criterion.is_met_by(finding.value)
    if criterion.scale:
        needed = "" if is_met else f", below the {criterion.at_least:g} that it needs"
        verdict = f"The judge gives “{label}” {finding.value:g} of {criterion.scale}{needed}"
    else:
        verdict = f"The judge finds “{label}” {'met' if is_met else 'not met'}"
    rows = finding.reason.splitlines()
    if len(set(finding.votes)) > 1:
        votes = [str(vote) if criterion.scale else ("not met", "met")[vote] for vote in finding.votes]
        rows.append(f"The judge's own votes differ: {', '.join(votes)}.")
    return verdict + ("." if is_met else ":") + "".join(f"\n  {row}" for row in rows)


def _record(criterion: Criterion, finding: Finding, index: int | None) -> FindingResult:
    record: FindingResult = {
        "name": criterion.label,
        "criterion": criterion.criterion,
        "turn": None if index is None else index + 1,
        "met": criterion.is_met_by(finding.value),
        "value": finding.value,
        "votes": finding.votes,
        "reason": finding.reason,
        "evidence": finding.evidence,
    }
    if criterion.scale and criterion.at_least:
        record["scale"], record["at_least"] = criterion.scale, criterion.at_least
    return record
