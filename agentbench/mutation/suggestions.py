"""Finds the YAML that catches survivors, and proves that it does."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from agentbench.checks import Expect, Expectations, evaluate, unknown_tools
from agentbench.checks.scope import Scope
from agentbench.documents import dump
from agentbench.errors import KeyPath
from agentbench.mutation.candidate_checks import call_candidates, exact_candidates, reply_candidates
from agentbench.mutation.transcript_editor import Mutant
from agentbench.specs import FlawsError, validate
from agentbench.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Suggestion:
    path: KeyPath  # It goes into the mapping at this path of the case.
    key: str  # It is `calls` or `reply`.
    value: Any = field(hash=False)  # This is the key's whole new value.
    replaces: bool  # The key is there already. The new value still asks all that the old one did.
    # If the `expect` is new, these are the other keys suggested for it, since it can be pasted only once.
    beside: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def key_path(self) -> KeyPath:
        return (*self.path, self.key) if self.path[-1:] == ("expect",) else (*self.path, "expect", self.key)

    @property
    def yaml(self) -> str:
        data = dict(sorted((self.beside | {self.key: self.value}).items()))
        return dump(data if self.path[-1:] == ("expect",) else {"expect": data}, compact=True)


def suggest(
    expectations: Expectations,
    transcript: Transcript,
    survivors: list[Mutant],
    intended: list[Mutant],
    free: list[Mutant],
    is_row: bool,
) -> list[tuple[Suggestion | None, Suggestion | None]]:
    """Find a suggestion for each survivor.

    Those that need the same key share one, so no paste undoes another. A row of `each` also gets a fallback
    that names no value, in case its values are in no column. A suggestion lets `intended` mutants pass if it
    can, and `free` ones always.
    """
    groups: dict[tuple[int | None, str], list[Mutant]] = {}
    for each in survivors:
        place = _target_turn(expectations, each), "calls" if each.call else "reply"
        groups.setdefault(place, []).append(each)
    found: dict[int, Suggestion] = {}
    fallbacks: dict[int, Suggestion] = {}
    for place, group in groups.items():
        key = _CheckTightener(expectations, transcript, *place, intended, free)
        if is_row:
            fallbacks |= key.catch([each for each in group if not (each.arguments or each.number)])
        else:
            key.pin_all(group)
        found |= key.catch(group)
    return [(found.get(id(each)), fallbacks.get(id(each))) for each in survivors]


def _target_turn(expectations: Expectations, mutant: Mutant) -> int | None:
    """Return the turn to paste into, or None for the case itself, as with a simulated user."""
    turns = expectations.turns
    only_whole = turns == [None] and expectations.whole is not None
    return mutant.turn if mutant.turn < len(turns) and not only_whole else None


def _group_key(mutant: Mutant) -> object:
    """Return a key that groups the mutants which one change to a check usually catches together."""
    if mutant.call is None or mutant.cause in ("added", "reordered"):
        return mutant.cause
    return id(mutant.call), bool(mutant.arguments)


class _CheckTightener:
    """Tightens one key of one `expect` step by step."""

    def __init__(
        self,
        expectations: Expectations,
        transcript: Transcript,
        turn: int | None,
        name: str,
        intended: list[Mutant],
        free: list[Mutant],
    ) -> None:
        self.expectations, self.transcript, self.turn, self.name = expectations, transcript, turn, name
        self.intended, self.free = intended, free
        self.written = expectations.whole if turn is None else expectations.turns[turn]
        self.expect = self.written or Expect()
        self.value: Any = None
        # Candidates are tried without the other checks, for speed, unless one of those allows a limit.
        self.others = Expectations([None] * len(expectations.turns), allow_tool_errors=True)
        if any(each.stop != "done" for each in transcript.turns):
            self.others = expectations
        self.alone: Expectations | None = None  # These are `others`, plus the new value.
        self.is_exact = False  # The new value lists every call, with all its arguments.

    def pin_all(self, group: list[Mutant]) -> None:
        """Start from a list of every call as it was made, where that is the shortest way."""
        if self.name == "calls":
            calls = Scope(self.transcript, self.turn).calls
            survivors = sum(each.cause != "added" for each in group)  # One `only` catches all added calls.
            candidates = exact_candidates(self.expect.calls, calls, self.transcript.tools, survivors)
            self.is_exact = self._adopt_first(candidates, group[0], insist=False)

    def catch(self, group: list[Mutant]) -> dict[int, Suggestion]:
        """Tighten the key, and return the suggestion for the `id` of each mutant that it then catches."""
        caught_by: dict[int, Expectations | None] = {}
        # The first of each kind goes first, so that most others are judged once, by the last value.
        first = set({_group_key(each): id(each) for each in reversed(group)}.values())
        for mutant in sorted(group, key=lambda each: id(each) not in first):
            if self._catches(mutant) or self._adopt_first(
                self._candidates(mutant, group), mutant, insist=True
            ):
                caught_by[id(mutant)] = self.alone
        if self.value is None or not self._case_passes():
            return {}
        path: KeyPath = () if self.turn is None else ("turns", self.turn)
        replaces = getattr(self.written, self.name, None) is not None
        suggestion = Suggestion((*path, "expect") if self.written else path, self.name, self.value, replaces)
        return {
            id(each): suggestion
            for each in group
            if caught_by.get(id(each)) is self.alone or self._catches(each)
        }

    def _catches(self, mutant: Mutant) -> bool:
        # An exact list fails whenever other calls are made. Only their order and their turn are in doubt.
        return (self.is_exact and mutant.cause not in ("reordered", "early")) or fails(self.alone, mutant)

    def _adopt_first(self, candidates: Iterator[Any], mutant: Mutant, *, insist: bool) -> bool:
        """Adopt the first candidate that works and allows intended mutants. With `insist`, any will do."""
        best = None
        for value in candidates:
            try:
                expect = validate(Expect, {self.name: value})
            except FlawsError:
                continue
            if self.expect.stop is not None:
                expect.stop = self.expect.stop
            alone = self._with(expect, self.others)
            if fails(alone, mutant) and self._holds(alone) and self._is_valid(expect):
                if any(fails(alone, each) for each in self.free):
                    continue
                if not any(fails(alone, each) for each in self.intended):
                    best = value, expect, alone
                    break
                best = best or (value, expect, alone) if insist else None
        if best:
            self.value, self.expect, self.alone = best
        return best is not None

    def _holds(self, alone: Expectations) -> bool:
        return verdict_of(alone, self.transcript) == "passed"

    def _is_valid(self, expect: Expect) -> bool:
        """Tell whether the candidate names only real tools, since the model may have made one up."""
        tools = self.transcript.tools
        if not tools or all(call.error is None for call in self.transcript.calls):
            return True
        return len(unknown_tools(expect, tools)) <= len(unknown_tools(self.expect, tools))

    def _case_passes(self) -> bool:
        """Tell whether the whole case passes with the new value."""
        expect = (self.written or Expect()).replace(**{self.name: getattr(self.expect, self.name)})
        return self._holds(self._with(expect, self.expectations))

    def _candidates(self, mutant: Mutant, group: list[Mutant]) -> Iterator[Any]:
        if mutant.call is None:
            return reply_candidates(self.expect.reply, mutant)
        wrong = [
            mutant,
            *(each for each in group if each.call is mutant.call and each.cause == "other_value"),
        ]
        loose = {name for each in wrong for name in each.arguments}
        calls = Scope(self.transcript, self.turn).calls
        return call_candidates(self.expect.calls, mutant, calls, self.transcript.tools, loose)

    def _with(self, expect: Expect, others: Expectations) -> Expectations:
        if self.turn is None:
            return replace(others, whole=expect)
        return replace(others, turns=[*others.turns[: self.turn], expect, *others.turns[self.turn + 1 :]])


def verdict_of(expectations: Expectations, transcript: Transcript) -> str:
    return evaluate(expectations, transcript, explain=False).verdict


def fails(expectations: Expectations | None, mutant: Mutant) -> bool:
    return expectations is not None and verdict_of(expectations, mutant.transcript) == "failed"
