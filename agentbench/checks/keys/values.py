"""The checks that match one value of the conversation, and the judge's."""

from math import fsum
from typing import Any

from agentbench.checks.matchers.differences import differences, lines
from agentbench.checks.matchers.fitting import fit
from agentbench.checks.scope import Failure, LazyFailure, Scope, unobserved
from agentbench.errors import CaseError, KeyPath
from agentbench.transcript import UNOBSERVED, Finding, Message
from agentbench.values import ABSENT

_NO_USAGE = "The model reported no usage."
_NO_PRICE = "The model has no known price, or reported no usage."


def _compare(kind: str, subject: str, matcher: Any, value: Any, path: KeyPath = ()) -> LazyFailure:
    if fit(matcher, value) is True:
        return None
    return lambda: Failure(kind, f"{subject} does not match:{lines(differences(matcher, value, path))}")


def reply(scope: Scope, matcher: Any) -> LazyFailure:
    return _compare("reply", "The reply", matcher, scope.turns[-1].reply)


def _answers(scope: Scope) -> list[Message]:
    answers = [message for turn in scope.turns for message in turn.messages if message.final]
    if not answers or any(message.agent is None for message in answers):
        raise unobserved("who spoke", "No agent gave an answer under its name.")
    return answers


def replies(scope: Scope, agent: str, matcher: Any) -> LazyFailure:
    text = {message.agent: message.text for message in _answers(scope)}.get(agent, ABSENT)
    failure = _compare("reply", f"The last reply of {agent}", matcher, text)
    if failure and text is ABSENT:
        return lambda: Failure("reply", f"{agent} did not reply.")
    return failure


def speakers(scope: Scope, matcher: Any) -> LazyFailure:
    return _compare("speakers", "The list of speakers", matcher, [each.agent for each in _answers(scope)])


def state(scope: Scope, path: str, matcher: Any) -> LazyFailure:
    value = scope.turns[-1].state.get(path, ABSENT)
    if value is UNOBSERVED:
        raise unobserved(f"the state `{path}`")
    return _compare("state", "The state", matcher, value, (path,))


def request(scope: Scope, matcher: Any) -> LazyFailure:
    for turn in scope.turns:
        if turn.request is not UNOBSERVED:
            return _compare("request", "The first model request", matcher, turn.request)
        if turn.usage.model_calls:
            break
    raise unobserved("the first model request")


def stop(scope: Scope, matcher: Any) -> LazyFailure:
    return _compare("stop", "The way it ended", matcher, scope.turns[-1].stop)


def usage(scope: Scope, key: str, matcher: Any) -> LazyFailure:
    if key == "tool_calls":
        return _compare("usage", "The usage", matcher, len(scope.calls), (key,))
    amounts = [getattr(turn.usage, key) for turn in scope.turns]
    if None in amounts:
        raise unobserved(f"`{key}`", _NO_PRICE if key == "cost" else _NO_USAGE)
    # Rounded, so that 0.1 and 0.2 stay within a limit of 0.3.
    total = round(fsum(amounts), 12) if key in ("cost", "seconds") else sum(amounts)
    return _compare("usage", "The usage", matcher, total, (key,))


def judge(scope: Scope, criterion: str) -> LazyFailure:
    if _finding(scope, criterion).met is True:
        return None
    words = " ".join(criterion.split())
    return lambda: Failure("judge", f"The judge finds “{words}” not met:{judge_reason(scope, criterion)}")


def judge_reason(scope: Scope, criterion: str) -> str:
    return "".join(f"\n  {line}" for line in _finding(scope, criterion).reason.splitlines())


def _finding(scope: Scope, criterion: str) -> Finding:
    findings = scope.transcript.findings if scope.index is None else scope.turns[0].findings
    if criterion not in findings:
        raise CaseError("unobserved", f"the judge gave no verdict on “{criterion}”")
    return findings[criterion]
