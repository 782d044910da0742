"""The fake model: it plays the steps of a turn, one for each request, and never reads `expect`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from agentbench import patterns
from agentbench.channels.branches import Moment
from agentbench.channels.step_choice import Answered, FakeRequest
from agentbench.channels.step_results import StepResults
from agentbench.channels.steps import FakeCall, FakeRule, Step
from agentbench.errors import CaseError, KeyPath, Position
from agentbench.templates import TemplateError, render, render_text
from agentbench.transcript import Call, Tool, as_text
from agentbench.values import show
from agentbench.walking import texts_in
from agentbench.wire import Reply, ToolCall


class Script:
    """Plays the fake model's steps. `locate` finds a path in the case, or one under `rules` in the suite."""

    def __init__(
        self,
        rules: Sequence[FakeRule] = (),
        row: Mapping[str, Any] | None = None,
        locate: Callable[[KeyPath], Position | None] = lambda _: None,
    ) -> None:
        self._rules, self._row, self._locate = rules, row or {}, locate
        self._steps: Sequence[Step] = ()
        self._variables: dict[str, Any] = {}
        self._path: KeyPath = ()
        self._left: dict[int, Step] = {}  # by their place in the list
        self._latest: dict[tuple[str | None, str | None], Answered] = {}  # by the step's `when` and `agent`
        self._calls = 0
        self.results = StepResults()

    def start_turn(self, user: str, steps: Sequence[Step] | None, path: KeyPath) -> None:
        self._steps, self._path = steps or (), (*path, "fake")
        self._variables = {**self._row, "user": user}
        for index, rule in enumerate(self._rules if steps is None else ()):
            if match := patterns.search(rule.when, user):
                self._steps, self._path = rule.steps, ("rules", index, "steps")
                self._variables["match"] = match.groupdict()
                break
        self._left, self._latest = dict(enumerate(self._steps)), {}

    def play(
        self, request: FakeRequest, calls: Mapping[ToolCall, Call], tools: Mapping[str, Tool]
    ) -> Reply | int:
        """Return the request's step as a reply or an HTTP status. `calls` are those of the case so far."""
        index, groups = self._choose(request)
        step = self._left.pop(index)
        moment = Moment.now()
        for earlier in self._latest.values():
            if moment and earlier.moment and earlier.moment.is_concurrent_with(moment):
                self._check_race(earlier, index, request)
        variables = self._variables | self.results.variables(calls.values())
        if step.is_marked:  # Other threads or tasks may have had results since the request's own.
            held = set(texts_in(request.body))
            own = self.results.variables(call for asked, call in calls.items() if asked.id in held)
            variables["results"] |= own["results"]
            variables |= {"result": own["result"]} if "result" in own else {}
            variables["match"] = variables.get("match", {}) | groups
        answer = step.error or self._reply(index, variables, tools)
        self._latest[step.when, step.agent] = Answered(index, request, answer, moment)
        return answer

    def _choose(self, request: FakeRequest) -> tuple[int, dict[str, Any]]:
        """Find the first marked step that fits, with its named groups, or else the first unmarked one."""
        for index, step in self._left.items():
            if step.is_marked and (groups := request.match(step.when, step.agent)) is not None:
                return index, groups
        for index, step in self._left.items():
            if not step.is_marked:
                return index, {}
        raise self._no_step(request)

    def _check_race(self, earlier: Answered, index: int, request: FakeRequest) -> None:
        """Raise CaseError if this request would have taken the earlier one's step, had it been quicker."""
        step, other = self._steps[index], self._steps[earlier.index]
        if other.is_marked:
            is_rival = other != step and request.match(other.when, other.agent) is not None
            is_rival = is_rival and (earlier.index < index or not step.is_marked)
        else:
            is_rival = not step.is_marked
        is_harmless = (other.is_marked or other == step) and request == earlier.request
        if is_rival and not is_harmless and not earlier.is_quoted_by(request):
            raise CaseError(
                "script",
                "two threads or tasks ask in parallel, so chance decides which one takes this step",
                position=self._locate((*self._path, earlier.index)),
                detail=f"{_described(earlier.request)}\n{_described(request)}",
                hint="Give each of their steps a `when: REGEX` or an `agent: NAME` that fits only one.\n"
                "If the requests are equal and any order will do, give their steps the same `when`.",
            )

    def _reply(self, index: int, variables: dict[str, Any], tools: Mapping[str, Tool]) -> Reply:
        step = self._steps[index]
        try:
            asked = [step] if step.call else step.calls or ()
            text = render_text(step.say or "", variables)
            return Reply(text, [self._call(call, variables, tools) for call in asked])
        except TemplateError as error:
            position = self._locate((*self._path, index))
            too_early = error.message.endswith("'result' is undefined")
            hint = "No tool has given a result yet." if too_early else error.hint
            raise CaseError("script", error.message, position=position, hint=hint) from None

    @property
    def has_steps_left(self) -> bool:
        return bool(self._left)

    def check_finished(self, calls: Collection[Call] = ()) -> None:
        """Raise CaseError if steps are left. It shows a call that raised before its tool could take one."""
        if left := len(self._left):
            first = min(self._left)
            raised = [f"{call.name} raised {call.error}\n{call.trace}" for call in calls if call.trace]
            raise CaseError(
                "script",
                f"the turn ended with {left} of the fake model's {len(self._steps)} steps left over",
                position=self._locate((*self._path, first)),
                detail="\n".join(raised[:1]),
                hint="No further request fitted its `when` or `agent`."
                if self._left[first].is_marked
                else "Each request takes one step, and a step without a call ends the turn.",
            )

    def _call(self, call: Step | FakeCall, variables: dict[str, Any], tools: Mapping[str, Tool]) -> ToolCall:
        self._calls += 1
        name = render_text(call.call or "", variables)
        arguments = "{}" if call.args is None else as_text(render(call.args, variables))
        return ToolCall(f"call_{self._calls}", wire_name(name, tools), arguments)

    def _no_step(self, request: FakeRequest) -> CaseError:
        if self._left:
            return CaseError(
                "script",
                "none of the fake model's remaining steps fits this request",
                position=self._locate((*self._path, min(self._left))),
                detail=_described(request),
                hint="`when` is searched for in the instructions and in the latest message.",
            )
        if not self._steps:
            message = "the fake model has no steps for this turn"
            hint = "Add `fake:` steps, or a `fake:` rule that fits the message, or name a real model."
        else:
            message = f"the agent made request {len(self._steps) + 1}, but the fake model has no step left"
            hint = "The model is asked again after each call, so end the steps with a `say`."
        return CaseError("script", message, position=self._locate(self._path), hint=hint)


def _described(request: FakeRequest) -> str:
    instructions, latest = map(show, request.subjects())
    return (
        f"{request.agent or 'an unnamed agent'} has the instructions {instructions} and the message {latest}"
    )


def wire_name(name: str, tools: Mapping[str, Tool]) -> str:
    """Return a tool's name on the wire. A step may also name the tool as checks do."""
    if name in tools:
        return name
    fitting = [wire for wire, tool in tools.items() if name in (tool.name, f"{tool.plugin}.{tool.name}")]
    return fitting[0] if len(fitting) == 1 else name
