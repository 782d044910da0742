"""Turns the tries that showed a fault into findings: distinct, short, plain, and confirmed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any

from agentbench.errors import KeyPath
from agentbench.exploring.model import Plan
from agentbench.exploring.moves import Move, Moves, Reference, plain
from agentbench.exploring.rules import Fault
from agentbench.exploring.search import size_of, tools_in
from agentbench.exploring.tries import Try, run_tries
from agentbench.runner import Harness
from agentbench.values import is_number
from agentbench.walking import leaves

_BATCH, _MOST_RUNS, _MOST_SHRUNK, _MOST_NUMBERS = 8, 400, 8, 6


@dataclass(slots=True)
class Finding:
    fault: Fault
    done: Try


def findings_of(
    harness: Harness, fault: Fault, suspects: Iterable[Try], numbers: list[float]
) -> list[Finding]:
    """Give the shortest way to a crash. A rule has one for each tool whose call can be the last."""
    ways: dict[str, Try] = {}
    shrunk = repeats = 0
    for suspect in sorted(suspects, key=size_of):
        alike = [way for way in ways.values() if fault.kind != "rule" or tools_in(way) <= tools_in(suspect)]
        if shrunk == _MOST_SHRUNK or (alike and (repeats >= 2 or len(alike[0].seen.calls) <= 2)):
            continue
        shrunk, repeats = shrunk + 1, repeats + bool(alike)
        if done := _Shrinker(harness, fault, suspect, numbers).shrink():
            last = done.seen.moves[-1].tool if done.seen.calls and fault.kind == "rule" else ""
            last = next((tool for tool, way in ways.items() if tools_in(way) == tools_in(done)), last)
            ways[last] = min(ways.get(last, done), done, key=lambda way: len(way.seen.calls))
    return [Finding(fault, done) for done in ways.values()]


class _Shrinker:
    def __init__(self, harness: Harness, fault: Fault, suspect: Try, numbers: list[float]) -> None:
        self._harness, self._fault, self._best, self._numbers = harness, fault, suspect, numbers
        self._tried: set[str] = set()

    def shrink(self) -> Try | None:
        """Return a try that was run anew with the fewest and plainest moves, if the fault shows again."""
        self._take_first([tuple(call.move for call in self._best.seen.calls if call.went_through)])
        passes = (_shorter, lambda moves: _merged(moves, self._numbers), _with_longer_list, _plainer)
        while any(self._take_first(candidates(self._best.seen.moves)) for candidates in passes):
            pass
        [again] = run_tries(self._harness, [(self._best.entry, Plan(self._best.seen.moves))])
        return again if self._fault in again.seen.faults else None

    def _take_first(self, candidates: Iterable[Moves]) -> bool:
        """Keep the first candidate that still shows the fault, and return whether there was one."""
        new = filter(self._is_new, candidates)
        while len(self._tried) < _MOST_RUNS and (batch := list(islice(new, _BATCH))):
            tries = run_tries(self._harness, [(self._best.entry, Plan(moves)) for moves in batch])
            if found := [done for done in tries if self._fault in done.seen.faults]:
                self._best = found[0]
                return True
        return False

    def _is_new(self, moves: Moves) -> bool:
        is_new = repr(moves) not in self._tried
        self._tried.add(repr(moves))
        return is_new


def _shorter(moves: Moves) -> Iterator[Moves]:
    """Yield each move alone, each start of the sequence, and the sequence without one or two moves."""
    yield from ((move,) for move in moves if len(moves) > 1)
    yield from (moves[:end] for end in range(len(moves)))
    yield from (moves[:index] + moves[index + 1 :] for index in range(len(moves)))
    for left_out in combinations(range(len(moves)), 2) if len(moves) < 7 else ():
        yield tuple(move for index, move in enumerate(moves) if index not in left_out)


def _merged(moves: Moves, known: list[float]) -> Iterator[Moves]:
    """Drop calls and change the others' numbers, since two large amounts may do what five small do."""
    amounts: dict[tuple[str, object], list[tuple[int, KeyPath, float]]] = {}  # by tool and argument
    for index, move in enumerate(moves):
        for path, value in leaves(move.args):
            if path and is_number(plain(value)):
                amounts.setdefault((move.tool, path[-1]), []).append((index, path, plain(value)))
    for (tool, _), found in amounts.items():
        places = [index for index, move in enumerate(moves) if move.tool == tool]
        own = [number for _, _, number in found]
        numbers = [sum(own), max(own), min(own), *known[:_MOST_NUMBERS], *sorted(known)[-_MOST_NUMBERS:]]
        for kept in sorted({1, 2, len(places) // 2, len(places) - 1} & {*range(1, len(places))}):
            for number in numbers:
                changed = list(moves)
                for index, path, _ in found:
                    changed[index] = _with(changed[index], path, number)
                yield tuple(move for index, move in enumerate(changed) if index not in places[:-kept])


def _with_longer_list(moves: Moves) -> Iterator[Moves]:
    """Repeat the items of a list and drop the last calls, since one long list may do what several do."""
    for index, move in enumerate(moves[:-2]):
        for name, value in move.args.items() if isinstance(move.args, dict) else ():
            if value and isinstance(value, list):
                changed = (*moves[:index], _with(move, (name,), value * len(moves)), *moves[index + 1 :])
                yield from (changed[:end] for end in range(index + 1, len(moves)))


def _plainer(moves: Moves) -> Iterator[Moves]:
    """Yield the same calls without parallel ones, with rounder values, or with fewer arguments."""
    yield tuple(replace(move, is_parallel=False) for move in moves)
    found = [(index, path, value) for index, move in enumerate(moves) for path, value in leaves(move.args)]
    for _, _, value in found:  # Equal values often have to stay equal, so they first change together.
        for other in _plainer_values(value):
            changed = list(moves)
            for index, path, _ in (place for place in found if place[1] and place[2] == value):
                changed[index] = _with(changed[index], path, other)
            yield tuple(changed)
    for index, move in enumerate(moves):
        options = [replace(move, args=args) for args in _smaller(move.args)]
        options += [_with(move, p, other) for p, v in leaves(move.args) if p for other in _plainer_values(v)]
        yield from ((*moves[:index], option, *moves[index + 1 :]) for option in options)


def _plainer_values(value: Any) -> list[Any]:
    if isinstance(value, Reference):
        return [value.seen]
    if is_number(value):
        rounded = [1, -1, int(value), int(float(f"{value:.0e}")) // 10, int(float(f"{value:.0e}"))]
        return [number for number in rounded if _complexity(number) < _complexity(value)]
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", value, re.ASCII):
        return [float(value) if "." in value else int(value)]
    return ["x"] if isinstance(value, str) and value != "x" else []


def _complexity(number: float) -> tuple[int, int, float]:
    return number <= 0, len(str(abs(number)).rstrip("0")), abs(number)


def _smaller(value: Any) -> Iterator[Any]:
    """Yield the value with one item or key less, at any depth."""
    for key, item in value.items() if isinstance(value, dict) else ():
        yield {name: other for name, other in value.items() if name != key}
        yield from (value | {key: inner} for inner in _smaller(item))
    for index, item in enumerate(value) if isinstance(value, list) else ():
        yield value[:index] + value[index + 1 :]
        yield from ([*value[:index], inner, *value[index + 1 :]] for inner in _smaller(item))


def _with(move: Move, path: KeyPath, new: Any) -> Move:
    return replace(move, args=_replaced(move.args, path, new))


def _replaced(value: Any, path: KeyPath, new: Any) -> Any:
    if not path:
        return new
    if isinstance(value, dict):
        return value | {path[0]: _replaced(value[path[0]], path[1:], new)} if path[0] in value else value
    if isinstance(value, list):
        return [_replaced(item, path[1:], new) if i == path[0] else item for i, item in enumerate(value)]
    return value
