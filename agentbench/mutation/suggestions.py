"""Finds the YAML that catches survivors, and proves that it does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from agentbench.checks import Expect, Expectations, evaluate, unknown_tools
from agentbench.checks.scope import Scope
from agentbench.errors import KeyPath
from agentbench.mutation.drafts import call_drafts, reply_drafts
from agentbench.mutation.edits import Mutant
from agentbench.mutation.yaml_text import to_yaml
from agentbench.specs import FlawsError, validate
from agentbench.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Suggestion:
    path: KeyPath  # of the mapping in the case that it goes into
    yaml: str  # one key, with its whole value
    replaces: bool  # the key is there already; the new value keeps what the old one asked


def suggest(
    expectations: Expectations, transcript: Transcript, survivors: list[Mutant], intended: list[Mutant]
) -> list[Suggestion | None]:
    """Survivors that need the same key share one suggestion, so that no paste undoes another."""
    places = [(_place(expectations, each), "calls" if each.call else "reply") for each in survivors]
    found: list[Suggestion | None] = [None] * len(survivors)
    for place in dict.fromkeys(places):
        group = {i: each for i, each in enumerate(survivors) if places[i] == place}
        key = _Key(expectations, transcript, *place)
        for mutant in group.values():
            if not _catches(key.expectations, mutant):
                key.tighten(mutant, list(group.values()), intended)
        if suggestion := key.suggestion():
            for i, mutant in group.items():
                found[i] = suggestion if _catches(key.expectations, mutant) else None
    return found


def _place(expectations: Expectations, mutant: Mutant) -> int | None:
    """The turn to paste into. A simulated user's turns are not written down, so there it is the case."""
    turns = expectations.turns
    only_whole = turns == [None] and expectations.whole is not None
    return mutant.turn if mutant.turn < len(turns) and not only_whole else None


def _catches(expectations: Expectations, mutant: Mutant) -> bool:
    return evaluate(expectations, mutant.transcript, explain=False).verdict == "failed"


class _Key:
    """One key of one `expect`, tightened step by step."""

    def __init__(
        self, expectations: Expectations, transcript: Transcript, turn: int | None, name: str
    ) -> None:
        self.expectations, self.transcript, self.turn, self.name = expectations, transcript, turn, name
        self.written = expectations.whole if turn is None else expectations.turns[turn]
        self.expect = self.written or Expect()
        self.value: Any = None

    def tighten(self, mutant: Mutant, group: list[Mutant], intended: list[Mutant]) -> None:
        """Takes the first draft that works and leaves the intended freedoms, else the first that works."""
        best = None
        for option in self._options(mutant, group):
            if not any(_catches(option[2], each) for each in intended):
                best = option
                break
            best = best or option
        if best:
            self.value, self.expect, self.expectations = best

    def _options(self, mutant: Mutant, group: list[Mutant]) -> Iterator[tuple[Any, Expect, Expectations]]:
        tools = self.transcript.tools
        for value in self._drafts(mutant, group):
            try:
                parsed = getattr(validate(Expect, {self.name: value}), self.name)
            except FlawsError:
                continue
            expect = self.expect.model_copy(update={self.name: parsed})
            expectations = self._with(expect)
            if (
                _catches(expectations, mutant)
                and evaluate(expectations, self.transcript, explain=False).verdict == "passed"
                and not (tools and len(unknown_tools(expect, tools)) > len(unknown_tools(self.expect, tools)))
            ):
                yield value, expect, expectations

    def _drafts(self, mutant: Mutant, group: list[Mutant]) -> Iterator[Any]:
        if mutant.call is None:
            return reply_drafts(self.expect.reply, mutant)
        wrong = [
            mutant,
            *(each for each in group if each.call is mutant.call and each.cause == "other_value"),
        ]
        loose = {name for each in wrong for name in each.arguments}
        calls = Scope(self.transcript, self.turn).calls
        return call_drafts(self.expect.calls, mutant, calls, self.transcript.tools, loose)

    def _with(self, expect: Expect) -> Expectations:
        if self.turn is None:
            return replace(self.expectations, whole=expect)
        turns = self.expectations.turns
        return replace(self.expectations, turns=[*turns[: self.turn], expect, *turns[self.turn + 1 :]])

    def suggestion(self) -> Suggestion | None:
        if self.value is None:
            return None
        path: KeyPath = () if self.turn is None else ("turns", self.turn)
        if self.written is None:
            return Suggestion(path, to_yaml({"expect": {self.name: self.value}}), replaces=False)
        replaces = getattr(self.written, self.name) is not None
        return Suggestion((*path, "expect"), to_yaml({self.name: self.value}), replaces)
