"""Copies a transcript with one thing changed, without guessing what would have followed."""

from dataclasses import dataclass, replace
from typing import Any

from agentbench.checks.call_matching import has_known_outcome
from agentbench.transcript import UNOBSERVED, Call, Transcript, Turn


@dataclass(slots=True)
class Mutant:
    cause: str
    change: str  # "`refund` could be called twice"
    turn: int  # The checks of the turn with this index could catch it.
    transcript: Transcript
    call: Call | None = None  # This is the real call that was changed, or the call that was added.
    tool: str | None = None  # This is the name that a check would use.
    arguments: tuple[str, ...] = ()
    number: str = ""  # This number was changed in the reply.


class TranscriptEditor:
    """Makes changed copies. With `forget`, results and state that a change may affect become unobserved."""

    def __init__(self, transcript: Transcript, forget: bool) -> None:
        self.transcript = transcript
        self.forget = forget
        self.offered = {  # This has the plugin and name of each agent's tools.
            agent: {(tool.plugin, tool.name) for tool in tools.values()}
            for agent, tools in transcript.offered.items()
        }
        # These copies are a round later, to leave room for a call that is put before them.
        self._later = {id(call): self.rerun(call, call.round + 1) for call in transcript.calls}
        self._later_turns = [
            self._turn(turn, [self._later[id(call)] for call in turn.calls], first=False)
            for turn in transcript.turns
        ]

    def rerun(self, call: Call, round: int, args: Any = UNOBSERVED) -> Call:
        """Copy a call into another round. It succeeds or fails as it did, but its result may be forgotten."""
        received = call.received if args is UNOBSERVED else UNOBSERVED
        args = call.args if args is UNOBSERVED else args
        returned = has_known_outcome(call) and call.error is None
        if received is UNOBSERVED and returned:
            received = args
        result = UNOBSERVED if self.forget else call.result
        return replace(call, args=args, round=round, received=received, result=result, returned=returned)

    def around(self, index: int, round: int, without: list[Call]) -> tuple[list[Call], list[Call]]:
        """Split the turn's calls into those up to that round and those after it."""
        gone = set(map(id, without))
        calls = [call for call in self.transcript.turns[index].calls if id(call) not in gone]
        before = [call for call in calls if call.round <= round]
        return before, [self._later[id(call)] for call in calls if call.round > round]

    def with_calls(self, index: int, *calls: list[Call]) -> Transcript:
        """Replace the calls of the turn at `index`, and of one more turn for each further list."""
        real = self.transcript
        turns = real.turns[:index] + [
            self._turn(real.turns[index + i], each, first=not i) for i, each in enumerate(calls)
        ]
        return replace(real, turns=turns + self._later_turns[len(turns) :], findings={})

    def with_reply(self, index: int, reply: str) -> Transcript:
        turns = self.transcript.turns
        turn = turns[index]
        said = [replace(m, text=reply) if m.final and m.text == turn.reply else m for m in turn.messages]
        changed = replace(turn, reply=reply, messages=said, findings={})
        later = [replace(each, request=self._request(each), findings={}) for each in turns[index + 1 :]]
        return replace(self.transcript, turns=[*turns[:index], changed, *later], findings={})

    def _turn(self, turn: Turn, calls: list[Call], first: bool) -> Turn:
        request = turn.request if first else self._request(turn)
        state = dict.fromkeys(turn.state, UNOBSERVED) if self.forget else turn.state
        return replace(turn, calls=calls, request=request, state=state, findings={})

    def _request(self, turn: Turn) -> Any:
        return UNOBSERVED if self.forget else turn.request
