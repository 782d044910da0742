"""Plays the model: first the moves that it is given, and then more that it makes up as results come in."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from agentbench.channels import Script, Step
from agentbench.channels.step_choice import FakeRequest
from agentbench.checks.call_matching import is_named
from agentbench.checks.tool_errors import went_through
from agentbench.errors import KeyPath
from agentbench.exploring.arguments import Arguments
from agentbench.exploring.moves import Move, Moves, filled_in
from agentbench.exploring.pool import Known, distinct, values_in_result, words_in
from agentbench.exploring.state import State, changes
from agentbench.transcript import Call, Tool, as_text
from agentbench.values import is_number
from agentbench.walking import leaves
from agentbench.wire import Reply, ToolCall

# Pydantic AI takes a structured answer as a call of this name, with the type's name if there are several.
_OUTPUT_TOOL = re.compile(r"final_result(_([A-Z]\w*|int|float|bool|list|dict))?")


@dataclass(frozen=True, slots=True)
class Hints:
    """What is known before a try starts."""

    pools: Sequence[Sequence[Known]] = ()  # The first has the values of the state.
    examples: Mapping[str, Sequence[dict[str, Any]]] = field(default_factory=dict)  # by tool


@dataclass(frozen=True, slots=True)
class Plan:
    moves: Moves = ()
    more: int = 0  # So many replies are made up after the moves.
    seed: int = 0
    hints: Hints = field(default_factory=Hints)


@dataclass(slots=True)
class Played:
    move: Move
    asked: ToolCall
    state_before: State


class ExploringModel(Script):
    """It calls only the `listed` tools, and only where a request offers them.

    `own_steps` are the case's. Those without a call supply answers in the form that the agent needs.
    """

    def __init__(self, listed: Sequence[str], plan: Plan, own_steps: Sequence[Step]) -> None:
        super().__init__()
        self.read_state: Callable[[], State] = dict
        self.played: list[Played] = []
        self.steps: list[dict[str, Any]] = []  # These are the fake steps that would do the same.
        self._own_steps = own_steps
        self._listed, self._hints, self._random = listed, plan.hints, Random(plan.seed)
        self._waiting, self._more = list(plan.moves), plan.more
        self._values: list[Known] = []  # These come from the first `_read` of the played moves.
        self._read, self._worked = 0, Counter[str]()
        self._asides = [step.say for step in own_steps[:-1] if step.say and not (step.call or step.calls)]

    def closing(self) -> dict[str, Any]:
        """Choose the last reply. An agent that wants a structured one gets the case's own."""
        if self._own_steps and "{{" not in as_text([(last := self._own_steps[-1]).say, last.args]):
            # In any other agent, this name is a real tool's, which may be called only if it is listed.
            if "pydantic_ai" in sys.modules and _OUTPUT_TOOL.fullmatch(last.call or ""):
                return {"call": last.call, "args": last.args or {}}
            if (last.say or "").startswith(("{", "[")):
                return {"say": last.say}
        return {"say": "Done."}

    def play(self, request: FakeRequest, calls: Mapping[ToolCall, Call], tools: Mapping[str, Tool]) -> Reply:
        offered, earlier = self._offered(tools), list(map(self._as_sent, calls.values()))
        state = self.read_state() if offered and (self._waiting or self._more) else {}
        if offered and self._more and not self._waiting:
            self._more -= 1
            self._waiting = self._made_up(offered, calls, state)
        moves: list[Move] = []
        while (
            self._waiting and self._waiting[0].tool in offered and (not moves or self._waiting[0].is_parallel)
        ):
            moves.append(replace(self._waiting.pop(0), is_parallel=bool(moves)))
        if not moves:
            return self._answer(tools)
        for move in moves:
            arguments = as_text(filled_in(move.args, earlier))
            asked = ToolCall(f"call_{len(self.played) + 1}", offered[move.tool][0], arguments)
            self.played.append(Played(move, asked, state))
        written = [{"call": move.tool, "args": filled_in(move.args, earlier, "template")} for move in moves]
        self.steps.append({"calls": written} if len(moves) > 1 else written[0])
        return Reply("", [played.asked for played in self.played[-len(moves) :]])

    def _as_sent(self, call: Call) -> Call:
        """Return the call with the result that a saved case's steps would get."""
        sent = self.results.outcome_of(call)
        return call if sent is call.result or call.error is not None else replace(call, result=sent)

    def _offered(self, tools: Mapping[str, Tool]) -> dict[str, tuple[str, Tool]]:
        """Give each listed tool with its name on the wire. Namesakes are told apart by their plugins."""
        found: dict[str, tuple[str, Tool]] = {}
        for name in self._listed:
            own = [(wire, tool) for wire, tool in tools.items() if is_named(tool, name)]
            found |= {
                name if len(own) == 1 else f"{tool.plugin}.{tool.name}": (wire, tool) for wire, tool in own
            }
        return found

    def _answer(self, tools: Mapping[str, Tool]) -> Reply:
        step = {"say": self._asides.pop(0)} if self._asides and not tools else self.closing()
        step = step if step.get("call") in tools or "say" in step else {"say": "Done."}
        self.steps.append(step)
        if "say" in step:
            return Reply(step["say"], [])
        return Reply("", [ToolCall(f"answer_{len(self.steps)}", step["call"], as_text(step["args"]))])

    def _made_up(
        self, offered: Mapping[str, tuple[str, Tool]], calls: Mapping[ToolCall, Call], state: State
    ) -> list[Move]:
        """Make up one reply: mostly one call, and now and then several at once."""
        random, sources = self._random, (self._recent(calls), self._pools(calls, state))
        moves = [self._move(offered, *sources)]
        luck = random.random()
        if luck < 0.06:
            moves.append(self._move(offered, *sources))
        elif luck < 0.16:  # Many limits show only after several equal calls.
            moves *= random.choice([2, 2, 3, 4, 6, 11])
        return [replace(move, is_parallel=index > 0) for index, move in enumerate(moves)]

    def _move(
        self, offered: Mapping[str, tuple[str, Tool]], recent: list[Known], pools: list[Sequence[Known]]
    ) -> Move:
        random = self._random
        earlier = [played.move for played in self.played if played.move.tool in offered]
        if earlier and random.random() < 0.12:
            return random.choice([earlier[-1], random.choice(earlier)])
        # A tool that has rarely worked is tried more often.
        [name] = random.choices(
            [*offered], [1 + 2 / (1 + len(self._hints.examples.get(it, ()))) for it in offered]
        )
        examples = self._hints.examples.get(name)
        # A refusal in plain words looks like a call that worked. So some calls start anew, from the state.
        if any(self._hints.pools[:1]) and random.random() < 0.2:
            recent, pools, earlier, examples = [], [self._hints.pools[0]], [], None
        arguments = Arguments(random, offered[name][1].parameters, recent, pools)
        if examples and random.random() < 0.6:
            args = random.choice(examples)
            args = arguments.varied(args) if random.random() < 0.7 else args
        else:
            args = arguments.fresh()
        if earlier and random.random() < 0.4 and isinstance(other := random.choice(earlier).args, dict):
            kept = [key for key in args if key in other and random.random() < 0.8]
            args = args | {key: other[key] for key in kept}  # The call is about the same thing.
        return Move(name, arguments.garbled(args) if random.random() < 0.12 else args)

    def _recent(self, calls: Mapping[ToolCall, Call]) -> list[Known]:
        """List the results and the arguments of the calls that went through."""
        for played in self.played[self._read :]:
            if (call := calls.get(played.asked)) and went_through(call):
                self._values += values_in_result(
                    played.move.tool, self._worked[played.move.tool], self.results.outcome_of(call)
                )
                self._values += distinct(Known(_name(at), value) for at, value in leaves(played.move.args))
                self._worked[played.move.tool] += 1
        self._read = len(self.played)
        return self._values

    def _pools(self, calls: Mapping[ToolCall, Call], state: State) -> list[Sequence[Known]]:
        """Add the numbers that have changed in the state, and the words of the latest error."""
        start = self.played[0].state_before if self.played else state
        changed = distinct(
            Known(_name(path), new) for path, _, new in changes(start, state) if is_number(new)
        )
        said = words_in([*calls.values()][-1].error or "") if calls else []
        return [*filter(None, [changed, said]), *self._hints.pools]


def _name(path: KeyPath) -> str:
    return " ".join([key for key in path if isinstance(key, str)][-2:])
