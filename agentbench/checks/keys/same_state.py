"""Defines the check key `same_state_as`, which compares a case's outcome with that of reference calls."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agentbench.checks.call_matching import is_named
from agentbench.checks.call_patterns import read_pattern
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.matchers import is_operators
from agentbench.checks.matchers.base import Difference
from agentbench.checks.matchers.differences import lines, unequal
from agentbench.checks.scope import Failure, LazyFailure, Scope, unobserved
from agentbench.errors import CaseError, KeyPath, dotted
from agentbench.specs import FieldParser, Flaw, refuse
from agentbench.transcript import UNOBSERVED
from agentbench.values import ABSENT, equal, show

WHOLE = ""  # `Turn.state` holds a WholeState under this path.
NO_CALLS = "[]"
_EXPOSE = "Keep it in a plugin or in what the fixture yields, or check it with `state` or `python`."


class StateChange(NamedTuple):
    """Holds all of the state, before and after some calls. What cannot be read is UNOBSERVED."""

    start: Any
    end: Any
    unread_files: Sequence[str] = ()  # The calls changed these, and the state does not hold them.


class WholeState(NamedTuple):
    """Holds what the agent did to the state, and what the calls of each check did."""

    own: StateChange
    references: Mapping[str, StateChange | str]  # A text says why those calls failed.
    read_only: Sequence[str]


class SameStateKey(CheckKey, FieldParser):
    """Parses the calls into JSON text, which is also their key in `WholeState.references`."""

    written_as: object = {"type": "array", "items": {"type": ["object", "string"]}}

    def parse(self, written: Any) -> str:
        if not isinstance(written, list):
            raise ValueError("`same_state_as` takes a list of calls, or `[]` for an unchanged state")
        flaws: list[Flaw] = []
        patterns = [read_pattern(item, flaws, (index,)) for index, item in enumerate(written)]
        for index, pattern in enumerate(patterns):
            extra = isinstance(pattern.source, dict) and len(pattern.source.keys() - {"args"}) > 1
            if extra or _has_matcher(pattern.args) or not isinstance(pattern.args, dict | type(ABSENT)):
                message = "this call is really made, so it takes only a name and plain arguments"
                flaws.append(Flaw((index,), message, "Write `{call: refund, args: {amount: 5}}`."))
        refuse(flaws)
        return json.dumps([[each.name, {} if each.args is ABSENT else each.args] for each in patterns])

    def rules(self, value: str) -> Iterable[Rule]:
        summary = "The state is unchanged." if value == NO_CALLS else "The state is as the calls leave it."
        return [(("same_state_as",), summary, _test, (value,))]


def _has_matcher(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_operators(value) or any(map(_has_matcher, items))


def _test(scope: Scope, calls: str) -> LazyFailure:
    state = scope.turns[-1].state.get(WHOLE)
    if not isinstance(state, WholeState):
        raise unobserved("the state")
    own = state.own
    wanted = StateChange(own.start, own.start) if calls == NO_CALLS else state.references[calls]
    if isinstance(wanted, str):
        raise CaseError("setup", f"the calls of `same_state_as` could not be made: {wanted}")
    _require_seen(scope, own, wanted, has_calls=calls != NO_CALLS)
    if not (found := list(_changed_differently(wanted, own, ()))):
        _require_no_hidden_change(scope, state, wanted, calls)
        return None
    sentence = "The state has changed" if calls == NO_CALLS else "The state is not as these calls leave it"
    return lambda: Failure("state", f"{sentence}:{lines(found)}")


def _require_seen(scope: Scope, own: StateChange, wanted: StateChange, *, has_calls: bool) -> None:
    """Raise where two states would be equal only because what matters cannot be read."""
    for call in scope.transcript.calls:
        if isinstance(own.end, dict) and own.end.get(call.plugin) is UNOBSERVED:
            raise unobserved(f"the state of `{call.plugin}`", _EXPOSE)
    parts = [part for _, part in _parts(own.end)]
    if all(part is UNOBSERVED or part is None for part in parts):
        raise unobserved("any state", _EXPOSE)
    if has_calls and UNOBSERVED in parts and equal(wanted.start, wanted.end):
        raise unobserved("an effect of the calls of `same_state_as`", _EXPOSE)


def _require_no_hidden_change(scope: Scope, state: WholeState, wanted: StateChange, calls: str) -> None:
    """Raise if a part of the state cannot be read, and only one side made a call that may have changed it."""
    unread = [dotted(path) for path, part in _parts(state.own.end) if part is UNOBSERVED]
    unread += [*state.own.unread_files, *wanted.unread_files]
    if unread and (name := next(_unshared_calls(scope, calls, state.read_only), None)):
        hint = f"If `{name}` changes nothing, list it under `read_only`. Else use `state` or `python`."
        raise unobserved(f"what `{name}` does to `{unread[0]}`", hint)


def _unshared_calls(scope: Scope, calls: str, read_only: Sequence[str]) -> Iterator[str]:
    """Name the calls that only the agent made or only the check lists. Read-only tools do not count."""
    scope.require_seen("calls")
    wanted = [(name.rpartition(":")[2], args) for name, args in json.loads(calls)]
    turns = scope.transcript.turns[: None if scope.index is None else scope.index + 1]
    for call in (call for turn in turns for call in turn.calls):
        if same := [each for each in wanted if is_named(call, each[0]) and equal(call.args, each[1])]:
            wanted.remove(same[0])
        elif call.ran is not False and not any(is_named(call, name) for name in read_only):
            yield call.name
    yield from (name for name, _ in wanted if name not in read_only)


def _parts(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the leaves of the state with their paths. An empty mapping counts only below a plugin."""
    if isinstance(value, dict) and (value or len(path) < 2):
        for key, item in value.items():
            yield from _parts(item, (*path, key))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _parts(item, (*path, index))
    else:
        yield path, value


def _changed_differently(wanted: StateChange, own: StateChange, path: KeyPath) -> Iterator[Difference]:
    """Compare the two end states, but for what neither run changed, such as a temporary folder's name."""
    if equal(wanted.start, wanted.end) and equal(own.start, own.end):
        return
    states = wanted.start, wanted.end, own.start, own.end
    if all(isinstance(state, dict) for state in states):
        for key in dict.fromkeys(key for state in states for key in state):
            parts = [state.get(key, ABSENT) for state in states]
            yield from _changed_differently(StateChange(*parts[:2]), StateChange(*parts[2:]), (*path, key))
    elif own.start is ABSENT and len(path) == 1 and str(path[0]).endswith(".py"):
        if not equal(wanted.end, own.end):
            raise unobserved(f"the start of `{path[0]}`", "Import it at the top of the plugin's file.")
    elif equal(wanted.start, own.start):
        yield from _differences(wanted.end, own.end, path)
    else:
        message = f"`{dotted(path) or 'the state'}` does not start the same each time"
        hint = "Reset it in a `fixture`, or fix the clock with `now`."
        raise CaseError("setup", message, detail=unequal(wanted.start, own.start), hint=hint)


def _differences(wanted: Any, value: Any, path: KeyPath) -> Iterator[Difference]:
    if equal(wanted, value):
        return
    if isinstance(wanted, list) and isinstance(value, list):
        wanted, value = dict(enumerate(wanted)), dict(enumerate(value))
    if isinstance(wanted, dict) and isinstance(value, dict):
        for key in wanted | value:
            yield from _differences(wanted.get(key, ABSENT), value.get(key, ABSENT), (*path, key))
    elif value is ABSENT:
        yield path, f"expected {show(wanted)}, but it is absent"
    else:
        yield path, f"not expected, got {show(value)}" if wanted is ABSENT else unequal(wanted, value)
