"""Defines what a check key provides, and the two shapes that most keys have."""

from collections.abc import Callable, Iterable
from typing import Any

from agentbench.checks.matchers import fit
from agentbench.checks.matchers.differences import differences, lines
from agentbench.checks.matchers.trivial import asks_nothing_of_key
from agentbench.checks.matchers.validation import MATCHER_SCHEMA, matcher_flaws, subject_flaws
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.errors import KeyPath
from agentbench.specs import FieldParser, Flaw, refuse

# A rule is one check: its path in the `expect`, the message if it holds, a test, and the test's arguments.
# The test gets a Scope first, and raises `unobserved(…)` if what it reads was not seen. A message that
# depends on the transcript is a function with the same arguments. Tuples are the cheapest to build.
Rule = tuple[KeyPath, str | Callable[..., str], Callable[..., LazyFailure], tuple[Any, ...]]


class CheckKey:
    """Turns the value of one key of an `expect` into rules."""

    per_turn = False  # Under `always`, it checks each turn, not the conversation as a whole.

    def rules(self, value: Any) -> Iterable[Rule]:
        raise NotImplementedError

    def rules_for_always(self, value: Any) -> Iterable[Rule]:
        return self.rules(value)


class MatcherKey(CheckKey, FieldParser):
    """A key whose value is one matcher, such as `reply`."""

    name: str
    kind: str  # This is the JSON type of what it matches.
    summary: str
    written_as: object = MATCHER_SCHEMA

    def parse(self, written: Any) -> Any:
        refuse(subject_flaws(written, self.name, self.kind))
        return written

    def rules(self, value: Any) -> Iterable[Rule]:
        return [((self.name,), self.summary, self.test, (value,))]

    def test(self, scope: Scope, matcher: Any) -> LazyFailure:
        raise NotImplementedError


class MappingKey(CheckKey, FieldParser):
    """A key whose value maps names to matchers, such as `state`."""

    name: str
    summary = "{} matches."
    written_as: object = {"type": "object", "minProperties": 1}

    def parse(self, written: Any) -> Any:
        if written in (None, {}):
            raise ValueError(f"`{self.name}` is empty, so it checks nothing")
        if not isinstance(written, dict) or not all(isinstance(name, str) and name for name in written):
            raise ValueError(f"`{self.name}` must be a mapping from names to matchers")
        refuse([flaw for name, matcher in written.items() for flaw in self.entry_flaws(name, matcher)])
        return written

    def entry_flaws(self, name: str, matcher: Any) -> list[Flaw]:
        if name.startswith("$"):
            return [Flaw((name,), f"a name belongs here, not the matcher `{name}`", "Put it under a name.")]
        flaws = matcher_flaws(matcher, (name,), keyed=True)
        if not flaws and (asks_nothing_of_key(matcher) or matcher == {"$partial": {}}):
            return [Flaw((name,), f"this asks nothing of `{name}`, so it cannot fail")]
        return flaws

    def rules(self, value: Any) -> Iterable[Rule]:
        for name, matcher in value.items():
            yield (self.name, name), self.summary.format(name), self.test, (name, matcher)

    def test(self, scope: Scope, name: str, matcher: Any) -> LazyFailure:
        raise NotImplementedError


def match_value(kind: str, subject: str, matcher: Any, value: Any, path: KeyPath = ()) -> LazyFailure:
    """Fail with the differences, unless the value fits."""
    if fit(matcher, value) is True:
        return None
    return lambda: Failure(kind, f"{subject} does not match:{lines(differences(matcher, value, path))}")
