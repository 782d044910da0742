"""Searches by going on from the sequences that led to something new.

Tries are planned in batches of one size, and learnt from in their order, so `-j` changes nothing.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import sqrt
from random import Random
from time import monotonic
from typing import Any

from agentbench.exploring.model import Hints, Plan
from agentbench.exploring.moves import Move, Moves
from agentbench.exploring.rules import Fault
from agentbench.exploring.starts import Start
from agentbench.exploring.trial import SeenCall
from agentbench.exploring.tries import Try, run_tries
from agentbench.results import Result
from agentbench.runner import Entry, Harness

_BATCH = 25
_LONGEST_PREFIX, _MOST_EXAMPLES, _KEPT_TRIES, _MOST_LOST = 14, 10, 3, 3


@dataclass(slots=True)
class _Prefix:
    """A sequence that led to something new, and that later tries go on from."""

    moves: Moves
    outcome: str  # This was the rarest outcome of its last call.
    uses: int = 0


@dataclass(slots=True)
class _SetUp:
    """Holds what is known about the cases that start alike."""

    entries: list[Entry] = field(default_factory=list)
    features: Counter[str] = field(default_factory=Counter)
    prefixes: list[_Prefix] = field(default_factory=list)

    def choose_prefix(self, random: Random) -> Moves:
        """Favour the short, the little used, and those that end in a rare outcome."""
        weights = [
            1 / ((1 + it.uses) * (1 + len(it.moves)) * sqrt(self.features[it.outcome]))
            for it in self.prefixes
        ]
        [prefix] = random.choices(self.prefixes, weights)
        prefix.uses += 1
        return prefix.moves


@dataclass(slots=True)
class Tally:
    """Counts what the search has tried."""

    tries: int = 0
    judged: Counter[str] = field(default_factory=Counter)  # by rule
    # Each key is the tools that went through in a judged try, and the paths of `state` rules that changed.
    activity: Counter[tuple[frozenset[str], frozenset[str]]] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)  # by tool
    went_through: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    lost: list[Result] = field(default_factory=list)  # These tries timed out, or ended their process.


class Search:
    def __init__(self, harness: Harness, starts: dict[Entry, Start], seed: int) -> None:
        self._harness, self._starts, self._random = harness, starts, Random(seed)
        self._set_ups: dict[str, _SetUp] = defaultdict(_SetUp)
        self._examples: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._waiting: list[tuple[Entry, Plan]] = []
        self.tally = Tally()
        # These are the shortest tries that showed each fault, by the tools that took part.
        self.suspects: dict[Fault, dict[frozenset[str], list[Try]]] = defaultdict(dict)
        for entry, start in starts.items():
            self._set_ups[start.set_up].entries.append(entry)
            for tool, args in start.own_calls:
                self._add_example(tool, args)
            self._waiting.append((entry, Plan(tuple(Move(*call) for call in start.own_calls))))

    def run(self, examples: float, seconds: float) -> None:
        """Search until either limit is reached. The cases' own calls take at most a quarter of the tries."""
        del self._waiting[int(min(examples, 1000)) // 4 :]
        end, tally = monotonic() + seconds, self.tally
        while tally.tries < examples and monotonic() < end and len(tally.lost) < _MOST_LOST:
            plans = [self._waiting.pop(0) if self._waiting else self._plan() for _ in range(_BATCH)]
            for done in run_tries(self._harness, plans[: int(min(examples - tally.tries, _BATCH))]):
                self._count(done)
                self._learn(done)
                self.note_faults(done)

    def note_faults(self, done: Try) -> None:
        for fault in done.seen.faults:
            kept = self.suspects[fault].setdefault(tools_in(done), [])
            kept[:] = sorted([*kept, done], key=size_of)[:_KEPT_TRIES]

    def _plan(self) -> tuple[Entry, Plan]:
        random = self._random
        set_up = random.choice([*self._set_ups.values()])
        moves = set_up.choose_prefix(random) if set_up.prefixes and random.random() < 0.8 else ()
        entry = random.choice(set_up.entries)
        hints = Hints(self._starts[entry].pools, {tool: [*own] for tool, own in self._examples.items()})
        return entry, Plan(moves, random.choice([1, 2, 3, 4, 6]), random.getrandbits(64), hints)

    def _count(self, done: Try) -> None:
        tally, seen = self.tally, done.seen
        tally.tries += 1
        if done.is_lost:
            tally.lost.append(done.result)
        if seen.problem:
            tally.problems[seen.problem] += 1
        tally.judged.update(seen.judged)
        tally.calls.update(call.move.tool for call in seen.calls)
        tally.went_through.update(through := [call.move.tool for call in seen.calls if call.went_through])
        if seen.judged:
            idle = self._starts[done.entry].idle.rule_state
            changed = [path for path, value in seen.rule_state.items() if idle.get(path) != value]
            tally.activity[frozenset(through), frozenset(changed)] += 1

    def _learn(self, done: Try) -> None:
        """Keep the sequences and the arguments that led to something new."""
        set_up, useful = self._set_ups[self._starts[done.entry].set_up], Moves()
        for call in done.seen.calls:
            features = [*call.outcomes, *call.contexts]
            is_new = any(feature not in set_up.features for feature in features)
            set_up.features.update(features)
            is_first = call.move.tool not in (move.tool for move in useful)
            if call.changed_state or (call.went_through and (is_new or is_first)):
                useful += (call.move,)
                if is_new and len(useful) <= _LONGEST_PREFIX:
                    set_up.prefixes.append(
                        _Prefix(useful, min(call.outcomes, key=set_up.features.__getitem__))
                    )
                if is_new and call.went_through and isinstance(call.move.args, dict):
                    self._add_example(call.move.tool, call.move.args)
        # The last call kept the rules from being judged, so the others are tried without it.
        harmless = tuple(call.move for call in done.seen.calls[:-1] if call.went_through)
        if not done.seen.is_finished and harmless and len(self._waiting) < _BATCH // 3:
            self._waiting.append((done.entry, Plan(harmless)))

    def _add_example(self, tool: str, args: dict[str, Any]) -> None:
        if repr(args) not in map(repr, own := self._examples[tool]):
            own.append(args)
            if len(own) > _MOST_EXAMPLES:
                del own[self._random.randrange(2, len(own))]


def _matters(call: SeenCall) -> bool:
    return call.went_through or call.changed_state


def tools_in(done: Try) -> frozenset[str]:
    return frozenset(call.move.tool for call in done.seen.calls if _matters(call))


def size_of(done: Try) -> tuple[int, int]:
    return sum(map(_matters, done.seen.calls)), len(done.seen.calls)
