"""Finds the calls that failed although nothing expected them to."""

import re
from dataclasses import replace

from agentbench.checks.call_checks import calls_among, calls_to_pair
from agentbench.checks.call_failures import show_call
from agentbench.checks.call_matching import fits
from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.calls_spec import PAIRED_FORMS
from agentbench.checks.expectations import Expectations
from agentbench.checks.paired_calls import pairs_up
from agentbench.checks.scope import Failure, Scope
from agentbench.checks.text_results import reads_like_a_failure
from agentbench.errors import CaseError
from agentbench.transcript import Call, Transcript
from agentbench.values import ABSENT, WIDTH

MAX_TRIES = 5000
_REFUSAL = r"(?i)\W*((refused|denied|not allowed)\b|(blocked|rejected):)"


class _PatternList:
    """Holds a list of patterns of which some expect an error. Calls are identified by `_key`."""

    def __init__(self, form: str, patterns: list[CallPattern], calls: list[Call]) -> None:
        self.form, self.patterns, self.calls = form, patterns, calls
        self.edges = [[i for i, call in enumerate(calls) if fits(each, call)] for each in patterns]

    def can_take(self, failed: frozenset[object]) -> bool:
        """Tell whether one pairing gives each of these calls to a pattern with `error`."""
        needed = {i for i, call in enumerate(self.calls) if _key(call) in failed and not call.is_held_back}
        edges = [
            [i for i in row if i not in needed] if pattern.error is ABSENT else row
            for pattern, row in zip(self.patterns, self.edges, strict=True)
        ]
        return len(needed) == len(failed) and pairs_up(self.form, edges, self.calls, needed)


def _key(call: Call) -> object:
    """Identify a call by its id if it has one, since a turn's scope may hold a copy of it."""
    return call.id or id(call)


def went_through(call: Call) -> bool:
    """Tell whether a call counts as one that ran without an error. In doubt, it does."""
    if call.ran is None and isinstance(call.result, str) and re.match(_REFUSAL, call.result):
        return False  # No tool was seen to run, so these are the words of the agent's own guard.
    return call.error is None and call.ran is not False and not reads_like_a_failure(call.result)


def without_failed_calls(transcript: Transcript) -> Transcript:
    turns = [replace(turn, calls=list(filter(went_through, turn.calls))) for turn in transcript.turns]
    return replace(transcript, turns=turns)


def unexpected_errors(expectations: Expectations, transcript: Transcript, failed: list[Call]) -> list[Call]:
    lists: list[_PatternList] = []
    excused: set[object] = set()
    for _, turn, expect in expectations.parts():
        if not (spec := expect.calls) or (turn or 0) >= len(transcript.turns):
            continue
        scope = Scope(transcript, turn)
        # Each of these may fit many calls.
        shared = [*(spec.only or ()), *(rule.call for rule in spec.count or ())]
        for form in PAIRED_FORMS:
            patterns = getattr(spec, form) or []
            if any(pattern.error is not ABSENT for pattern in patterns):
                listed = _PatternList(form, patterns, calls_to_pair(scope, spec.among, patterns))
                if pairs_up(form, listed.edges, listed.calls):
                    lists.append(listed)
                else:  # That check fails by itself, and says why.
                    shared += patterns
        expecting = [pattern for pattern in shared if pattern.error is not ABSENT]
        calls = [call for call in calls_among(scope, spec.among) if not call.is_held_back]
        excused.update(_key(call) for call in calls if any(fits(each, call) for each in expecting))
    return _left_over([call for call in failed if _key(call) not in excused], lists)


def _left_over(failed: list[Call], lists: list[_PatternList]) -> list[Call]:
    """Return the failed calls that no list of patterns accounts for."""
    shares: dict[_PatternList, frozenset[object]] = dict.fromkeys(lists, frozenset())
    left = []
    for call in failed:
        if taker := next((each for each in lists if each.can_take(shares[each] | {_key(call)})), None):
            shares[taker] |= {_key(call)}
        else:
            left.append(call)
    room = sum(pattern.error is not ABSENT for each in lists for pattern in each.patterns)
    if not left or len(lists) < 2 or room < len(failed):
        return left
    hardest_first = sorted(failed, key=lambda call: call not in left)
    return [] if _can_share(hardest_first, lists) else left


def _can_share(failed: list[Call], lists: list[_PatternList]) -> bool:
    """Search every way to divide the failed calls among the lists, after the greedy way has failed."""
    stack = [(0, tuple(frozenset[object]() for _ in lists))]
    for _ in range(MAX_TRIES):
        if not stack:
            return False
        done, shares = stack.pop()
        if done == len(failed):
            return True
        for index, each in enumerate(lists):
            if each.can_take(share := shares[index] | {_key(failed[done])}):
                stack.append((done + 1, (*shares[:index], share, *shares[index + 1 :])))
    raise CaseError(
        "setup",
        "there are too many ways to pair the failed calls with the patterns that expect an error",
        hint="Expect all the errors in one list, or use `count`.",
    )


def tool_failure(failed: list[Call]) -> Failure:
    subject = f"{failed[0].name} failed" if len(failed) == 1 else f"{len(failed)} calls failed"
    rows = []
    for call in failed[:5]:
        error = call.error or ""
        rows.append(f"{show_call(call)} → {error[: 5 * WIDTH]}{'…' * (len(error) > 5 * WIDTH)}")
        rows.append(call.trace)
    rows.append("If that is intended, expect the call with `error:`, or set `tool_errors: allow`.")
    details = "".join(f"\n  {line}" for row in rows for line in row.splitlines())
    return Failure("tool_error", f"{subject}, and no check expects that:{details}")
