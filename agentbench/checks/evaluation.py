"""Gives a transcript its verdict. Every command uses this, so they cannot disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentbench.checks.expect import CHECK_KEYS
from agentbench.checks.expectations import Expectations
from agentbench.checks.keys.base import Rule
from agentbench.checks.matchers import matches
from agentbench.checks.scope import Failure, GradeSheet, LazyFailure, Scope
from agentbench.checks.tool_errors import tool_failure, unexpected_errors, without_failed_calls
from agentbench.errors import CaseError, KeyPath
from agentbench.transcript import Call, Transcript

NO_CHECK = "the case has no check to judge"
_STOPPED = {
    "length": "The model's last reply was cut off at its limit of tokens.",
    "filtered": "The model's last reply was stopped by a filter or a refusal.",
    "paused": "The agent waits for approval, and no turn answers.",
}


class Check(NamedTuple):
    """The outcome of one rule."""

    passed: bool
    message: str  # The first line is a sentence, and further lines hold the differences.
    turn: int | None  # It counts from 1, and is None for the whole conversation.
    path: KeyPath  # This is the check's place in the case, whether it passes or fails.
    at: KeyPath  # This is the most exact place to quote.
    kind: str = ""  # Only a failure has a kind.


@dataclass(slots=True)
class Evaluation:
    verdict: Literal["passed", "failed", "error"]
    checks: list[Check] = field(default_factory=list)  # A check that could not be judged is not among these.
    error: CaseError | None = None
    error_check: Check | None = None  # The error came from this check, if it came from one.
    grades: GradeSheet = field(default_factory=GradeSheet)


def evaluate(expectations: Expectations, transcript: Transcript, *, explain: bool = True) -> Evaluation:
    """Run every check. Without `explain`, write no messages and stop at the first failure."""
    if expectations.skip_failed_calls:
        transcript = without_failed_calls(transcript)
    evaluation = Evaluation("passed")
    unfinished = _first_unfinished(expectations, transcript)
    scopes: dict[int | None, Scope] = {}
    judged, expects_no_request = False, transcript.is_outside and expectations.expects_no_request
    for base, index, (own_path, summary, test, operands) in _all_rules(expectations, transcript):
        is_abort = test is _tool_errors and transcript.turns[index or 0].aborted
        if unfinished is not None and (index is None or index >= unfinished) and not is_abort:
            continue
        if (scope := scopes.get(index)) is None:
            scope = scopes[index] = Scope(
                transcript, index, expectations.functions, expects_no_request, evaluation.grades
            )
        path, turn = base + own_path, None if index is None else index + 1
        try:
            outcome = test(scope, *operands)
            if outcome and not explain:
                return Evaluation("failed")
            if outcome:
                kind, message, at = outcome()
                evaluation.verdict = "failed"
                evaluation.checks.append(Check(False, message, turn, path, path + at, kind))
                if is_abort and not evaluation.error:  # The failed call is why the turn did not finish.
                    return evaluation
            elif summary and explain:
                message = summary if isinstance(summary, str) else summary(scope, *operands)
                evaluation.checks.append(Check(True, message, turn, path, path))
        except (CaseError, RecursionError) as error:
            _record_error(evaluation, error, turn, path)
        judged = judged or bool(summary)
    return _final_verdict(evaluation, unfinished, judged)


def _final_verdict(evaluation: Evaluation, unfinished: int | None, judged: bool) -> Evaluation:
    if unfinished is not None:
        evaluation.error = CaseError("unobserved", f"turn {unfinished + 1} did not finish")
        evaluation.error_check = None
    elif not judged and evaluation.verdict == "passed":
        evaluation.error = CaseError("unobserved", NO_CHECK)
    if evaluation.error:
        evaluation.verdict = "error"
    return evaluation


def _record_error(evaluation: Evaluation, error: Exception, turn: int | None, path: KeyPath) -> None:
    """Keep the first error of a check."""
    if evaluation.error is None:
        if not isinstance(error, CaseError):
            error = CaseError("setup", "a value or a `$schema` is nested too deeply to be checked")
        evaluation.error = error
        evaluation.error_check = Check(False, error.message, turn, path, path, error.kind)


def _first_unfinished(expectations: Expectations, transcript: Transcript) -> int | None:
    """Return the index of the first turn that has no reply or never started."""
    for index, turn in enumerate(transcript.turns):
        if turn.reply is None:
            return index
    count = len(transcript.turns)
    return count if count < len(expectations.turns) or not count else None


def _all_rules(
    expectations: Expectations, transcript: Transcript
) -> Iterator[tuple[KeyPath, int | None, Rule]]:
    """Yield each rule with the path of its `expect` and the index of its turn.

    The written rules come first. The implicit ones follow, and have no message while they hold.
    """
    for base, index, expect in expectations.parts():
        is_always = base == ("always",)
        for name, value in vars(expect).items():
            if value is None:
                continue
            key = CHECK_KEYS[name]
            for rule in key.rules_for_always(value) if is_always else key.rules(value):
                if key.per_turn and is_always:
                    for each in range(len(transcript.turns)):
                        yield base, each, ((*rule[0], each), *rule[1:])
                else:
                    yield base, index, rule
    yield from _implicit_rules(expectations, transcript)


def _implicit_rules(
    expectations: Expectations, transcript: Transcript
) -> Iterator[tuple[KeyPath, int | None, Rule]]:
    unexpected: list[list[Call]] = []  # The first turn with a failed call fills this in for all turns.
    with_failures: set[int] = set()  # A call that waited for approval fails in the turn in which it runs.
    for index, turn in enumerate(transcript.turns):
        for call in filter(_failed, turn.calls):
            with_failures.add(call.resumed_in or index)
        if index in with_failures and not expectations.allow_tool_errors:
            yield ("turns", index), index, (("tool_errors",), "", _tool_errors, (expectations, unexpected))
        if turn.stop != "done" and not expectations.allow_stops and _needs_expecting(transcript, index):
            yield ("turns", index), index, (("stop",), "", _unexpected_stop, (expectations,))
    if "stop" in transcript.gaps and not expectations.allow_stops:  # The reply may have been cut off.
        yield ("expect",), None, (("stop",), "", Scope.require_seen, ("stop",))


def _needs_expecting(transcript: Transcript, index: int) -> bool:
    """Tell whether the way the turn stopped fails the case. If it raised as expected, the stop may be why."""
    turn, *later = transcript.turns[index : index + 2]
    # A next turn that did not finish has its own error, such as an answer that does not fit the pause.
    is_answered = turn.resumed or any(each.reply is None for each in later)
    return not (turn.stop == "max_turns" or (turn.stop == "paused" and is_answered) or turn.raised)


def _failed(call: Call) -> bool:
    return call.error is not None and not call.error_by_stub


def _tool_errors(scope: Scope, expectations: Expectations, unexpected: list[list[Call]]) -> LazyFailure:
    if not unexpected:
        failed = list(filter(_failed, scope.transcript.calls))
        unexpected.append(unexpected_errors(expectations, scope.transcript, failed))
    calls = scope.resumed + scope.turns[0].calls
    here = [call for call in calls if any(call is other for other in unexpected[0])]
    return (lambda: tool_failure(here)) if here else None


def _unexpected_stop(scope: Scope, expectations: Expectations) -> LazyFailure:
    stop, index = scope.turns[0].stop, scope.index or 0
    for expect in expectations.on_ending(index, is_last=index == len(scope.transcript.turns) - 1):
        if expect.stop is not None and matches(expect.stop, stop):
            return None
    message = _STOPPED.get(stop, f"The turn was cut off by `{stop}`.")
    message += f"\n  If that is intended, expect `stop: {stop}`."
    return lambda: Failure("stop", message)
