"""Copies a transcript with one thing changed, without guessing what would have followed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any, TypeVar

from agentbench.checks.call_matching import has_known_outcome
from agentbench.transcript import UNOBSERVED, Call, Transcript, Turn

_Record = TypeVar("_Record", Call, Turn, Transcript)
_VALUES = {kind: attrgetter(*(each.name for each in fields(kind))) for kind in (Call, Turn, Transcript)}


@dataclass(slots=True)
class Mutant:
    """A transcript with one mistake put into it."""

    cause: str
    change: str  # "`refund` could be called twice"
    turn: int  # The checks of the turn with this index could catch it.
    transcript: Transcript
    call: Call | None = None  # This is the real call that was changed, or the call that was added.
    tool: str | None = None  # This is the name that a check would use.
    arguments: tuple[str, ...] = ()
    overtaken: Sequence[Call] = ()  # The call was moved before these.
    number: str = ""  # This number was changed in the reply.
    is_rejected: bool = False  # The tool's own validation refuses the changed arguments.


class TranscriptEditor:
    """Makes changed copies. Results, state and requests that a change may affect become unobserved."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._reruns: dict[int, tuple[Call, Call]] = {}  # each copy and its real call, by the copy's `id`
        # These copies are a round later, to leave room for a call that is put before them.
        self._later = {id(call): self.rerun(call, call.round + 1) for call in transcript.calls}
        self._later_turns = [
            self._turn(turn, [self._later[id(call)] for call in turn.calls], first=False)
            for turn in transcript.turns
        ]

    def rerun(self, call: Call, round: int, args: Any = UNOBSERVED) -> Call:
        """Copy a call into another round. It succeeds or fails as it did, but its result is forgotten."""
        other = _copy(call)
        other.round, other.returned = round, has_known_outcome(call) and call.error is None
        if args is not UNOBSERVED:
            other.args, other.received = args, UNOBSERVED
        if other.received is UNOBSERVED and other.returned:
            other.received = other.args
        other.result, self._reruns[id(other)] = UNOBSERVED, (other, call)
        return other

    def around(self, index: int, round: int, without: list[Call]) -> tuple[list[Call], list[Call]]:
        """Split the turn's calls into those up to that round and those after it."""
        gone = set(map(id, without))
        calls = [call for call in self.transcript.turns[index].calls if id(call) not in gone]
        before = [call for call in calls if call.round <= round]
        return before, [self._later[id(call)] for call in calls if call.round > round]

    def with_calls(self, index: int, *calls: list[Call]) -> Transcript:
        """Replace the calls of the turn at `index`, and of one more turn for each further list."""
        changed, real = _copy(self.transcript), self.transcript.turns
        turns = real[:index]
        for own in calls:
            turns.append(self._turn(real[len(turns)], own, first=len(turns) == index))
        changed.turns, changed.findings = turns + self._later_turns[len(turns) :], {}
        return changed

    def with_reply(self, index: int, reply: str) -> Transcript:
        turns = self.transcript.turns
        turn = turns[index]
        said = [replace(m, text=reply) if m.final and m.text == turn.reply else m for m in turn.messages]
        changed = replace(turn, reply=reply, messages=said, findings={})
        later = [replace(each, request=UNOBSERVED, findings={}) for each in turns[index + 1 :]]
        return replace(self.transcript, turns=[*turns[:index], changed, *later], findings={})

    def _turn(self, turn: Turn, calls: list[Call], first: bool) -> Turn:
        changed = _copy(turn)
        changed.calls, changed.findings = calls, {}
        if not first:
            changed.request = UNOBSERVED
        changed.state = dict.fromkeys(turn.state, UNOBSERVED)
        return changed

    def has_forgotten(self, mutant: Mutant) -> bool:
        """Tell whether the mutant lacks a result, a state or a request that the real transcript has."""
        return any(
            turn.state or turn.request is not real.request or any(id(c) in self._reruns for c in turn.calls)
            for turn, real in zip(mutant.transcript.turns, self.transcript.turns, strict=True)
        )

    def with_old_results(self, mutant: Mutant) -> Transcript:
        """Give a mutant the real transcript's results, state and requests again."""
        twin = _copy(mutant.transcript)
        twin.turns = list(map(_copy, twin.turns))
        for turn, real in zip(twin.turns, self.transcript.turns, strict=True):
            turn.state, turn.request = real.state, real.request
            turn.calls = list(map(self._with_old_result, turn.calls))
        return twin

    def _with_old_result(self, call: Call) -> Call:
        _, real = self._reruns.get(id(call), (None, None))
        if real is None or call.error != real.error:  # It is unchanged, new, or was rejected.
            return call
        call = _copy(call)
        call.result = real.result
        return call


def _copy(record: _Record) -> _Record:
    """Make a shallow copy, in a fifth of the time that `replace` takes."""
    return type(record)(*_VALUES[type(record)](record))
