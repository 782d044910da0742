"""Makes the mutants in which an agent gets its calls wrong."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from agentbench.mutation import wrong_values
from agentbench.mutation.sampling import MANY_CALLS
from agentbench.mutation.transcript_editor import Mutant, TranscriptEditor
from agentbench.suite.literals import name_of
from agentbench.transcript import UNOBSERVED, Call, Tool, Transcript, to_json
from agentbench.values import ABSENT, equal, show

MAX_REPLACEMENTS = 3  # A call is replaced by this many of the most similar tools, or by one in a long case.
MAX_ADDED = 50  # At most this many tools get an added call in one turn.


def call_mutants(editor: TranscriptEditor, calls: list[Call]) -> Iterator[Mutant]:
    """Yield the mutants of these calls, and those in which a turn makes a further call."""
    transcript, chosen = editor.transcript, set(map(id, calls))
    tools = {(tool.plugin, tool.name): tool for tool in transcript.tools}
    options, replacements = _options(transcript), MAX_REPLACEMENTS if len(calls) <= MANY_CALLS else 1
    for index, turn in enumerate(transcript.turns):
        for call in turn.calls:
            tool = tools.get((call.plugin, call.name))
            # A call of a tool that does not exist is wrong already, and no check can name it.
            if id(call) in chosen and (tool or call.error is None):
                site = _CallMutator(editor, index, call, tool or Tool(call.name, call.plugin))
                yield from site.whole_call()
                yield from site.replaced(options, replacements)
                yield from site.arguments()
        yield from _added(editor, index, options)


def _last_round(transcript: Transcript, index: int) -> int:
    return max((call.round for turn in transcript.turns[: index + 1] for call in turn.calls), default=-1)


class _Option(NamedTuple):
    """A tool that could be called by mistake."""

    tool: Tool
    name: str  # as a check writes it
    owners: list[str | None]  # the agents that could call it
    parameters: frozenset[str]
    args: dict[str, Any]  # made up to fit its schema


def _options(transcript: Transcript) -> list[_Option]:
    offered = {
        agent: {(tool.plugin, tool.name) for tool in tools.values()}
        for agent, tools in transcript.offered.items()
    }
    options = []
    for tool in transcript.tools:
        owners = [agent for agent, tools in offered.items() if (tool.plugin, tool.name) in tools]
        # The kernel offers an agent all its tools. An outside agent may have some that it never offered.
        if owners or not (tool.validate and offered):
            name, args = name_of(tool, transcript.tools), wrong_values.arguments_for(tool, {})
            parameters = frozenset(tool.parameters.get("properties", ()))
            options.append(_Option(tool, name, owners or list(offered or [None]), parameters, args))
    return options


def _added(editor: TranscriptEditor, index: int, options: list[_Option]) -> Iterator[Mutant]:
    turn = editor.transcript.turns[index]
    called = {call.name for call in turn.calls}
    round = _last_round(editor.transcript, index) + 1
    speaker = turn.messages[-1].agent if turn.messages else None
    for tool, name, owners, _, args in [each for each in options if each.tool.name not in called][:MAX_ADDED]:
        agent = speaker if speaker in owners else owners[0]
        call = Call(tool.name, args, round, "added", tool.plugin, agent, received=args)
        call.ran = call.returned = True
        changed = editor.with_calls(index, [*turn.calls, call])
        yield Mutant("added", f"`{name}` could be called unasked", index, changed, call, name)


class _CallMutator:
    """Makes the mutants of one real call."""

    def __init__(self, editor: TranscriptEditor, index: int, call: Call, tool: Tool) -> None:
        self.editor, self.index, self.call, self.tool = editor, index, call, tool
        self.tools = editor.transcript.tools
        self.siblings = editor.transcript.turns[index].calls
        self.family = [call]  # The calls that it led to are added below.
        for other in self.siblings:
            if other.parent is not None and any(other.parent == each.id for each in self.family):
                self.family.append(other)
        self.before, self.after = editor.around(index, call.round, [call])
        self.without_family = self.before, self.after
        if len(self.family) > 1:
            self.without_family = editor.around(index, call.round, self.family)
        alike = [id(other) for other in self.siblings if other.name == call.name]
        self.name = name_of(call, self.tools)
        self.subject = f"`{self.name}`"
        if len(alike) > 1:
            self.subject += f" (call {alike.index(id(call)) + 1} of {len(alike)})"

    def _mutant(self, cause: str, change: str, calls: list[Call], *arguments: str) -> Mutant:
        transcript = self.editor.with_calls(self.index, calls)
        change = f"{self.subject} could {change}"
        return Mutant(cause, change, self.index, transcript, self.call, self.name, arguments)

    def whole_call(self) -> Iterator[Mutant]:
        editor, call = self.editor, self.call
        before, after = self.without_family
        yield self._mutant("dropped", "be left out", before + after)

        again = editor.rerun(call, call.round + 1)
        again.id += " again"
        yield self._mutant("repeated", "be called twice", [*self.before, call, again, *self.after])

        yield from self._reordered()
        if self.index and call.parent is None:
            yield self._early()

    def replaced(self, options: list[_Option], count: int) -> Iterator[Mutant]:
        """Call the tools that share the most parameters with it, in its place."""
        call, (before, after) = self.call, self.without_family
        own = frozenset(self.tool.parameters.get("properties", ()))
        others = [each for each in options if each.tool.name != call.name and call.agent in each.owners]
        others.sort(key=lambda each: -len(own & each.parameters))
        for tool, name, *_ in others[:count]:
            args = wrong_values.arguments_for(tool, call.args)
            other = Call(tool.name, args, call.round, call.id, tool.plugin, call.agent, call.parent, args)
            other.ran = other.returned = True
            yield self._mutant("replaced", f"be replaced by `{name}`", [*before, other, *after])

    def _reordered(self) -> Iterator[Mutant]:
        call = self.call
        earlier = [each for each in self.siblings if each.round < call.round and each.parent == call.parent]
        if not earlier:
            return
        round = max(each.round for each in earlier)
        passed = [each for each in self.siblings if round <= each.round < call.round]
        if any(each.name == call.name and equal(each.args, call.args) for each in passed):
            return  # Swapping two equal calls would change nothing.
        before, after = self.editor.around(self.index, round - 1, [call])
        change = f"come before `{name_of(earlier[-1], self.tools)}`"
        mutant = self._mutant("reordered", change, [*before, self.editor.rerun(call, round), *after])
        mutant.overtaken = passed
        yield mutant

    def _early(self) -> Mutant:
        editor, previous = self.editor, self.index - 1
        round = _last_round(editor.transcript, previous)
        moved = [editor.rerun(each, round + 1) for each in self.family]
        _, rest = editor.around(self.index, round, self.family)
        transcript = editor.with_calls(previous, editor.transcript.turns[previous].calls + moved, rest)
        change = f"{self.subject} could be called a turn early"
        return Mutant("early", change, self.index, transcript, self.call, self.name)

    def arguments(self) -> Iterator[Mutant]:
        args = self.call.args if isinstance(self.call.args, dict) else {}
        required = self.tool.parameters.get("required", ())
        for name, value in args.items():
            schema = wrong_values.parameter(self.tool, name)
            if name in required or not equal(value, schema.get("default")):
                yield self._with_arguments("missing_argument", f"be called without `{name}`", {name: ABSENT})
            others = [("other_type", wrong_values.other_type(value))]
            others += [
                ("other_value", v) for v in wrong_values.other_values(value, schema, self.tool.parameters)
            ]
            for cause, other in others:
                change = f"get {show(other)} in place of {show(value)} for `{name}`"
                yield self._with_arguments(cause, change, {name: other})
        for one, two in pairwise(args):
            if not equal(args[one], args[two]):
                change = f"get `{one}` and `{two}` the wrong way round"
                yield self._with_arguments("swapped", change, {one: args[two], two: args[one]})

    def _with_arguments(self, cause: str, change: str, changes: dict[str, Any]) -> Mutant:
        call = self.call
        other = self.editor.rerun(call, call.round, _merged(call.args, changes))
        mutant = self._mutant(cause, change, [*self.before, other, *self.after], *changes)
        if self.tool.validate and isinstance(call.received, dict):  # The kernel ran the real call.
            try:
                valid = self.tool.validate(other.args)
            except Exception:  # The user's validators may raise anything.
                other.received, other.result, other.error_by_stub = UNOBSERVED, UNOBSERVED, False
                other.error, other.ran, other.returned = "invalid arguments", False, False
                mutant.is_rejected = True
            else:
                other.received = _merged(call.received, {name: _as_received(valid, name) for name in changes})
        return mutant


def _as_received(valid: dict[str, Any], name: str) -> Any:
    try:
        return to_json(valid[name])
    except (KeyError, ValueError):  # It was left out, and has no default that JSON can hold.
        return ABSENT


def _merged(args: dict[str, Any], changes: dict[str, Any]) -> Any:
    return {name: value for name, value in (args | changes).items() if value is not ABSENT}
