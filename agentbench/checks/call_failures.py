"""Writes the messages that say why calls did not fit."""

from collections.abc import Iterable, Iterator
from itertools import groupby, product

from agentbench.checks.call_matching import (
    error_fit,
    expects_an_outcome,
    fits,
    fits_as_run,
    fits_widely,
    has_known_outcome,
    is_named,
    wide_args_fit,
)
from agentbench.checks.call_patterns import CallPattern, Count
from agentbench.checks.changed_arguments import arguments_as_run
from agentbench.checks.matchers import is_operators, matches
from agentbench.checks.matchers.base import Difference, lacks_dollars, matcher_hint
from agentbench.checks.matchers.differences import MAX_LINES, describe, differences, lines
from agentbench.checks.matchers.inspection import entries_in
from agentbench.checks.pairing import best_pairing
from agentbench.checks.scope import Failure
from agentbench.transcript import UNOBSERVED, Call
from agentbench.values import ABSENT, show

_CHANGED = "ran with other arguments than the model sent"


def show_call(call: Call) -> str:
    if not isinstance(call.args, dict):
        return f"{call.name}({show(call.args)})"
    shown = [f"{key}={show(value)}" for key, value in call.args.items()]
    return f"{call.name}({', '.join(shown[:MAX_LINES] + ['…'] * (len(shown) > MAX_LINES))})"


def show_pattern(pattern: CallPattern) -> str:
    if pattern.args is ABSENT:
        return pattern.name
    if not isinstance(pattern.args, dict) or is_operators(pattern.args):
        return f"{pattern.name}({show(pattern.args)})"
    return show_call(Call(pattern.name, pattern.args))


def call_lines(calls: Iterable[Call]) -> str:
    return lines([((), show_call(call) + ", a run that no model asked for" * call.unasked) for call in calls])


def pairing_failure(patterns: list[CallPattern], calls: list[Call], complete: bool) -> Failure:
    edges = [[i for i, call in enumerate(calls) if fits(pattern, call)] for pattern in patterns]
    owners = best_pairing(edges)
    spare = [call for i, call in enumerate(calls) if i not in owners]
    lacking = sorted(set(range(len(patterns))) - set(owners.values()))
    if not lacking:
        return extra(spare) if complete and spare else _wrong_order(patterns, calls)
    index = lacking[0]
    pattern = patterns[index]
    if near := [call for call in spare if is_named(call, pattern.name)]:
        # A pattern that also fits a spare call could give its own up.
        near += [calls[i] for i, owner in owners.items() if set(edges[owner]) - owners.keys()]
        failure = closest([pattern], [call for call in near if is_named(call, pattern.name)])
    elif spare and (complete or not owners):
        message = f"{pattern.name} was expected, but {spare[0].name} was called:{call_lines(spare)}"
        failure = Failure("wrong_tool", message)
    elif made := [call for call in calls if is_named(call, pattern.name)]:
        wanted = sum(any(is_named(call, each.name) for call in made) for each in patterns)
        message = f"{pattern.name} was called {_times(len(made))}, but is expected {_times(wanted)}:"
        failure = Failure("missing_call", f"{message}\n  no call is left for {show_pattern(pattern)}")
    else:
        failure = Failure("missing_call", f"{pattern.name} was not called.")
    also = [((), f"also not found: {show_pattern(patterns[other])}") for other in lacking[1:]]
    return Failure(failure.kind, failure.message + lines(also), (index,))


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number) or f"{number} times"


def extra(calls: list[Call]) -> Failure:
    subject = f"A call of {calls[0].name} was" if len(calls) == 1 else f"{len(calls)} calls were"
    hint = "\n  If your code is meant to run it, list it too, or name the other tools under `among`."
    message = f"{subject} not expected:{call_lines(calls)}"
    return Failure("extra_call", message + hint if any(call.unasked for call in calls) else message)


def _wrong_order(patterns: list[CallPattern], calls: list[Call]) -> Failure:
    names = [pattern.name for pattern in patterns]
    alike = len(set(names)) < len(names)  # Then only the arguments tell the calls apart.
    replies = groupby(calls, lambda call: call.round)
    got = [" + ".join(show_call(call) if alike else call.name for call in reply) for _, reply in replies]
    wanted = map(show_pattern, patterns) if alike else names
    table: list[Difference] = [(("expected",), ", ".join(wanted)), (("got",), ", ".join(got))]
    return Failure("wrong_order", f"The calls came in another order:{lines(table)}")


def closest(patterns: list[CallPattern], calls: list[Call]) -> Failure:
    """Report the smallest difference between any of the patterns and any of the calls of one tool."""
    pattern, call = min(product(patterns, calls), key=lambda pair: len(call_differences(*pair)))
    kind, verb, _ = next(_differences_by_part(pattern, call))
    return Failure(kind, f"{call.name} {verb}:{lines(call_differences(pattern, call))}")


def call_differences(pattern: CallPattern, call: Call) -> list[Difference]:
    return [difference for _, _, part in _differences_by_part(pattern, call) for difference in part]


def _differences_by_part(pattern: CallPattern, call: Call) -> Iterator[tuple[str, str, list[Difference]]]:
    if pattern.args is not ABSENT and (found := list(differences(pattern.args, call.args))):
        yield "wrong_argument", "was called with other arguments", found
    elif pattern.ran is True and not fits_as_run(pattern, call):
        yield "wrong_argument", _CHANGED, list(differences(pattern.args, arguments_as_run(call)))
    known = pattern.agent is not ABSENT and call.agent is not None
    if known and (found := list(differences(pattern.agent, call.agent, ("agent",)))):
        yield "wrong_agent", "was called by another agent", found
    if pattern.ran is not ABSENT and call.ran is not None and call.ran != pattern.ran:
        text = f"expected {show(pattern.ran)}, got {show(call.ran)}"
        yield "wrong_result", "ran" if call.ran else "did not run", [(("ran",), text)]
    if call.is_held_back and expects_an_outcome(pattern):
        why = "it was declined" if call.approval == "declined" else "it waits for approval in this turn"
        yield "wrong_result", "has no outcome", [((), why)]
    elif pattern.error is not ABSENT and has_known_outcome(call) and not error_fit(pattern.error, call):
        wanted = {"True": "an error", "False": "none", "None": "none"}.get(repr(pattern.error))
        got = "none" if call.error is None else show(call.error)
        text = f"expected {wanted or describe(pattern.error)}, got {got}"
        yield "wrong_result", "did not end as expected", [(("error",), text)]
    if pattern.result is not ABSENT and call.error is not None:
        text = f"expected {describe(pattern.result)}, got the error {show(call.error)}"
        yield "wrong_result", "gave no result", [(("result",), text)]
    known = pattern.result is not ABSENT and call.error is None and call.result is not UNOBSERVED
    if known and (found := list(differences(pattern.result, call.result, ("result",)))):
        yield "wrong_result", "gave another result", found


def changed(pattern: CallPattern, call: Call) -> Failure:
    found = differences(pattern.args, arguments_as_run(call))
    return Failure("wrong_argument", f"{call.name} {_CHANGED}:{lines(found)}")


def forbidden(pattern: CallPattern, caught: list[Call]) -> Failure:
    message = f"{pattern.name} was called, which `never` forbids:{call_lines(caught)}"
    return Failure("forbidden_call", message + wide_match_note(pattern, caught[0]))


def wide_match_note(pattern: CallPattern, call: Call) -> str:
    """Return a line that says why a forbidding pattern caught the call, unless that is obvious."""
    if pattern.args is ABSENT:
        return ""
    if wide_args_fit(pattern.args, call) is None:
        note = f"\n  {show(pattern.args)} cannot apply to these arguments, so they are not cleared"
        suspects = (matcher for _, matcher in entries_in(pattern.args, ()) if lacks_dollars(matcher))
        return f"{note}\n  {matcher_hint(next(suspects, None))}".rstrip()
    if wide_args_fit(pattern.args, Call(call.name, call.args)) is not True:
        return f"\n  the tool received {show_call(Call(call.name, call.received))}"
    return ""


def count_failure(rule: Count, calls: list[Call], number: int) -> Failure:
    """Say that the number of calls is wrong, or show the closest call if other arguments are the cause."""
    pattern, times = rule.call, rule.times
    caught = [call for call in calls if fits_widely(pattern, call)]
    few = not any(matches(times, fewer) for fewer in range(number))
    near = [call for call in calls if is_named(call, pattern.name)]
    if few and not caught and near and all(call_differences(pattern, call) for call in near):
        return closest([pattern], near)
    subject = f"{show_pattern(pattern)} was called {_times(number)}{' in this way' * pattern.is_narrowed}"
    sentence = f"{subject}, expected {describe(times)}"
    loose = [call for call in caught if fits(pattern, call) is False]
    note = f"\n  {show_call(loose[0])} fits only widely, and both counts must match" if loose else ""
    message = f"{sentence}:{call_lines(caught)}{note}" if caught else f"{sentence}."
    return Failure("missing_call" if few else "extra_call", message)
