"""Defines the operators that combine other matchers."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from agentbench.checks.matchers.base import LIST, Difference, Fit, Operand, Operator, is_operators
from agentbench.checks.matchers.differences import describe, differences
from agentbench.checks.matchers.fitting import all_of, any_of, fit, matches, may_be_absent, negated
from agentbench.checks.matchers.trivial import always_holds, never_holds
from agentbench.checks.matchers.validation import matcher_flaws
from agentbench.errors import KeyPath
from agentbench.specs import Flaw
from agentbench.values import WIDTH, show


class Anything(Operator):
    takes = Operand("`true`", lambda operand: operand is True)

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return True

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return True

    def describe(self, operand: Any) -> str:
        return "any value"


class Nesting(Operator):
    """The base of the operators whose operand is itself a matcher."""

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        return matcher_flaws(operand, path)


class OptionalKey(Nesting):
    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return fit(operand, value, wide)

    def allows_absent(self, operand: Any) -> bool:
        return True

    def placement_flaws(self, matcher: dict[str, Any], path: KeyPath, keyed: bool) -> list[Flaw]:
        if not keyed:
            return [Flaw(path, "`$optional` says that a key may be absent, and there is no key here")]
        hint = "Put the other matchers inside it: `{$optional: {$gt: 0}}`."
        return [Flaw(path, "`$optional` stands alone", hint)] if len(matcher) > 1 else []

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return always_holds(operand, kind)

    def describe(self, operand: Any) -> str:
        return describe(operand)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference]:
        return differences(operand, value, path)


class Not(Nesting):
    role = "not"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        # `wide` is not passed on: widening what is negated would make a forbidding pattern catch less.
        return negated(fit(operand, value))

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        hint = "After `|` or `>`, YAML keeps the last newline. Write `|-` or `>-`.\n"
        hint += "If you mean that newline, use a `$regex` in single quotes that ends in `\\n`."
        return super().flaws(operand, path, keyed) or [
            Flaw((*path, key), "this text ends in a newline, so the same words without one get through", hint)
            for key, text in (operand.items() if is_operators(operand) else ())
            if isinstance(text, str) and text.endswith("\n") and text.strip()
            if not re.match(r"\(\?[a-z]*x", text)  # A verbose regex ignores its line breaks.
        ]

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return never_holds(operand, kind)

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return always_holds(operand, kind)

    def describe(self, operand: Any) -> str:
        return f"not {describe(operand)}"

    def show_value(self, operand: Any, value: Any) -> str:
        """Show a long text around the place where the unwanted part ends."""
        if not isinstance(value, str) or len(value) <= WIDTH:
            return show(value)
        end = bisect_left(range(len(value)), True, key=lambda length: matches(operand, value[:length]))
        return show(value, end)


class _ListOfMatchers(Operator):
    takes = LIST
    needs_content = True

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        return [flaw for i, each in enumerate(operand) for flaw in matcher_flaws(each, (*path, i), keyed)]


class OneOf(_ListOfMatchers):
    role = "any"
    wording = "one of"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return any_of(fit(each, value, wide) for each in operand)

    def allows_absent(self, operand: Any) -> bool:
        return any(map(may_be_absent, operand))

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return any(always_holds(each, kind) or {"$not": each} in operand for each in operand)

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return all(never_holds(each, kind) for each in operand)


class AllOf(_ListOfMatchers):
    role = "all"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return all_of(fit(each, value, wide) for each in operand)

    def allows_absent(self, operand: Any) -> bool:
        return all(map(may_be_absent, operand))

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return all(always_holds(each, kind) for each in operand)

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return any(never_holds(each, kind) for each in operand)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference]:
        return (found for each in operand for found in differences(each, value, path))
