"""Defines the check keys for the facts of a turn: `state`, `request`, `stop`, `raises` and `usage`."""

from math import fsum
from typing import Any, get_args

from agentbench.checks.keys.base import MappingKey, MatcherKey, match_value
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.inspection import names_in
from agentbench.checks.matchers.validation import MATCHER_SCHEMA, amount_flaws
from agentbench.checks.scope import Failure, LazyFailure, Scope, unobserved
from agentbench.errors import did_you_mean
from agentbench.specs import Flaw, refuse
from agentbench.transcript import UNOBSERVED, Stop
from agentbench.values import ABSENT

_STOPS = get_args(Stop)
_AMOUNTS = ("model_calls", "tool_calls", "input_tokens", "output_tokens", "cost", "seconds")
_FRACTIONAL = ("cost", "seconds")
_NO_USAGE = "The model reported no usage."
_NO_PRICE = "The model has no known price, or reported no usage."


class StateKey(MappingKey):
    name = "state"

    def test(self, scope: Scope, name: str, matcher: Any) -> LazyFailure:
        value = scope.turns[-1].state.get(name, ABSENT)
        if value is UNOBSERVED:
            raise unobserved(f"the state `{name}`")
        return match_value("state", "The state", matcher, value, (name,))


class RequestKey(MatcherKey):
    name = "request"
    kind = "object"
    summary = "The first model request matches."

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        for turn in scope.turns:
            if turn.request is not UNOBSERVED:
                return match_value("request", "The first model request", matcher, turn.request)
            if turn.usage.model_calls:
                break
        raise unobserved("the first model request")


class StopKey(MatcherKey):
    name = "stop"
    kind = "string"
    summary = "It ended as expected."
    written_as: object = {"anyOf": [{"enum": list(_STOPS)}, {"type": "object"}]}

    def parse(self, written: Any) -> Any:
        super().parse(written)
        unknown = [(path, name) for path, name in names_in(written) if name not in _STOPS]
        refuse(
            [Flaw(path, f"`stop` cannot be `{name}`", did_you_mean(name, _STOPS)) for path, name in unknown]
        )
        if all(matches(written, stop) for stop in _STOPS):
            raise ValueError("everything fits this `stop`, so it cannot fail")
        return written

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        if raised := scope.turns[-1].raised:
            return lambda: Failure("stop", f"The turn did not stop, but raised {raised}")
        scope.require_seen("stop")
        return match_value("stop", "The way it ended", matcher, scope.turns[-1].stop)


class RaisesKey(MatcherKey):
    name = "raises"
    kind = "string"
    summary = "The agent raised as expected."
    per_turn = True

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        turn = scope.turns[-1]
        if turn.raised is None:
            return lambda: Failure("raises", "The agent was expected to raise, but it answered.")
        if not (failure := match_value("raises", "What the agent raised", matcher, turn.raised)):
            return None
        trace = "".join(f"\n  {line}" for line in turn.trace.splitlines())
        return lambda: Failure("raises", failure().message + trace)


class UsageKey(MappingKey):
    name = "usage"
    written_as: object = {
        "type": "object",
        "minProperties": 1,
        "properties": dict.fromkeys(_AMOUNTS, MATCHER_SCHEMA),
        "additionalProperties": False,
    }

    def entry_flaws(self, name: str, matcher: Any) -> list[Flaw]:
        if name not in _AMOUNTS:
            return [Flaw((name,), f"unknown key `{name}`", did_you_mean(name, _AMOUNTS))]
        return amount_flaws(matcher, (name,), whole=name not in _FRACTIONAL)

    def test(self, scope: Scope, name: str, matcher: Any) -> LazyFailure:
        scope.require_seen("calls" if name == "tool_calls" else "time" if name == "seconds" else "usage")
        if name == "tool_calls":
            return match_value("usage", "The usage", matcher, len(scope.calls), (name,))
        amounts = [getattr(turn.usage, name) for turn in scope.turns]
        if name == "model_calls":  # A request that got no answer has left all the same.
            amounts = [turn.usage.model_calls or int(turn.request is not UNOBSERVED) for turn in scope.turns]
        if None in amounts:
            raise unobserved(f"`{name}`", _NO_PRICE if name == "cost" else _NO_USAGE)
        # The sum is rounded, so that 0.1 and 0.2 stay within a limit of 0.3.
        total = round(fsum(amounts), 12) if name in _FRACTIONAL else sum(amounts)
        return match_value("usage", "The usage", matcher, total, (name,))
