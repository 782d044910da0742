"""Defines what the `calls` key of an `expect` may hold."""

from collections.abc import Iterator
from typing import Annotated, Any

from agentbench.checks.call_patterns import CallPattern, Counted, Expected, Forbidden, Required
from agentbench.errors import KeyPath
from agentbench.specs import Before, Flaw, FlawsError, Spec, refuse
from agentbench.values import ABSENT

PAIRED_FORMS = ("exactly", "in_order", "any_order", "includes")
FORMS = (*PAIRED_FORMS, "only", "never", "count", "requires")
_MAY_BE_EMPTY = ("exactly", "any_order", "only")  # When empty, these say that no call is made.


class Calls(Spec):
    """Checks the tool calls. All the keys that are given must hold."""

    exactly: list[Expected] | None = None
    """Exactly these, in this order."""
    in_order: list[Expected] | None = None
    """These in this order, others allowed."""
    any_order: list[Expected] | None = None
    """Exactly these, in any order."""
    includes: list[Expected] | None = None
    """At least these, in any order."""
    only: list[Expected] | None = None
    """Every call fits one of these."""
    never: list[Forbidden] | None = None
    """No call fits any of these."""
    count: list[Counted] | None = None
    """The number of calls that fit matches `times`."""
    requires: list[Required] | None = None
    """Each such call comes `after` another, or on the `user`'s word."""
    among: list[str] | None = None
    """Look only at calls of these tools."""

    def patterns(self) -> Iterator[tuple[KeyPath, CallPattern]]:
        """Yield every pattern, with the path of the list item that holds it."""
        for form in filter(vars(self).__contains__, FORMS):
            for index, item in enumerate(getattr(self, form) or ()):
                yield (form, index), item if isinstance(item, CallPattern) else item.call
                if form == "requires" and item.after:
                    yield (form, index), item.after

    def check(self) -> None:
        given = self.written_keys
        flaws = [
            Flaw((form,), f"`{form}` is empty, so it checks nothing", "For no call at all: `calls: []`.")
            for form in given
            if not (items := getattr(self, form)) and (items is None or form not in _MAY_BE_EMPTY)
        ]
        if given <= {"among"}:
            flaws.append(Flaw((), "`calls` checks nothing", f"Add one of: {', '.join(FORMS)}."))
        if self.among:
            flaws += self._hidden_by(self.among)
        refuse(sorted(flaws, key=str))

    def _hidden_by(self, among: list[str]) -> Iterator[Flaw]:
        for path, pattern in self.patterns():
            exempt = path[0] == "only" or (path[0] == "requires" and pattern.name_at[0] == "after")
            if not exempt and not any(_may_be_one_tool(pattern.name, name) for name in among):
                message = f"`among` hides every call of `{pattern.name}` from this check"
                yield Flaw(path + pattern.name_at, message, "Add it to `among`.")
        bare = {p.name for p in self.only or () if p.args is ABSENT and not p.is_narrowed}
        if bare.issuperset(among):
            yield Flaw(("only",), "`only` allows every tool of `among`, so it cannot fail")


def _may_be_one_tool(one: str, other: str) -> bool:
    short, long = sorted((one.replace("-", "."), other.replace("-", ".")), key=len)
    return f".{long}".endswith(f".{short}")


def _long_form(value: Any) -> Any:
    if isinstance(value, list):
        return {"exactly": value}
    if not isinstance(value, dict):
        raise FlawsError([Flaw((), "`calls` takes a list or a mapping", "For no call at all: `calls: []`.")])
    return value


CallsField = Annotated[Calls | None, Before(_long_form, Calls | list[Expected])]
