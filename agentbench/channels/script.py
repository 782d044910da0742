"""The fake model: it plays the steps of a turn, one for each request, and never reads `expect`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from agentbench import patterns
from agentbench.errors import CaseError, KeyPath, Position
from agentbench.specs import Spec, Text
from agentbench.templates import TemplateError, check_syntax, render, render_text
from agentbench.transcript import Call, Tool, as_text
from agentbench.wire import Reply, ToolCall


def _template(value: Any) -> Any:
    try:
        check_syntax(value)
    except TemplateError as error:
        raise ValueError(error.message) from None
    return value


def _arguments(value: Any) -> Any:
    if not isinstance(value, dict | str):
        raise ValueError("`args` must be a mapping, or text to be sent as it stands")
    return _template(value)


def _regex(pattern: str) -> str:
    patterns.compiled(pattern)
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]
_Name = Annotated[str, Field(min_length=1, description="The tool to call."), AfterValidator(_template)]
_Arguments = Annotated[Any, AfterValidator(_arguments)]


class FakeCall(Spec):
    call: _Name
    args: _Arguments = None


class Step(Spec):
    """One answer of the fake model."""

    say: Annotated[Text, AfterValidator(_template)] | None = None
    call: _Name | None = None
    args: _Arguments = None
    calls: list[FakeCall] | None = Field(None, min_length=1, description="Parallel calls.")
    error: int | None = Field(None, ge=400, le=599, description="Answer with this HTTP status.")

    @model_validator(mode="after")
    def _is_one_answer(self) -> Self:
        if self.call is None and self.args is not None:
            raise ValueError("`args` needs a `call` beside it")
        if self.call and self.calls:
            raise ValueError("a step takes `call` or `calls`, not both")
        if (self.say is None and not self.call and not self.calls) == (self.error is None):
            raise ValueError("a step takes `say`, `call` or `calls`; or else `error` alone")
        return self


class FakeRule(Spec):
    """Steps for any turn without its own whose message fits `when`."""

    when: Regex
    steps: list[Step] = Field(min_length=1)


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
        self._played = self._calls = 0

    def start_turn(self, user: str, steps: Sequence[Step] | None, path: KeyPath) -> None:
        self._steps, self._path, self._played = steps or (), (*path, "fake"), 0
        self._variables = {**self._row, "user": user}
        for index, rule in enumerate(self._rules if steps is None else ()):
            if match := patterns.search(rule.when, user):
                self._steps, self._path = rule.steps, ("rules", index, "steps")
                self._variables["match"] = match.groupdict()
                break

    def play(self, calls: Collection[Call], tools: Mapping[str, Tool]) -> Reply | int:
        """Gives the next step as a reply, or as an HTTP status. `calls` are those of the case so far."""
        if self._played == len(self._steps):
            raise self._no_step()
        step = self._steps[self._played]
        self._played += 1
        if step.error:
            return step.error
        variables = self._variables | _results(calls)
        try:
            asked = [step] if step.call else step.calls or ()
            return Reply(
                render_text(step.say or "", variables), [self._call(c, variables, tools) for c in asked]
            )
        except TemplateError as error:
            position = self._locate((*self._path, self._played - 1))
            too_early = error.message.endswith("'result' is undefined")
            hint = "No tool has given a result yet." if too_early else error.hint
            raise CaseError("script", error.message, position=position, hint=hint) from None

    @property
    def has_steps_left(self) -> bool:
        return self._played < len(self._steps)

    def check_finished(self, calls: Collection[Call] = ()) -> None:
        """Raises if steps are left, and shows a call that raised before its tool could take one."""
        if left := len(self._steps) - self._played:
            raised = [f"{call.name} raised {call.error}\n{call.trace}" for call in calls if call.trace]
            raise CaseError(
                "script",
                f"the turn ended with {left} of the fake model's {len(self._steps)} steps left over",
                position=self._locate((*self._path, self._played)),
                detail="\n".join(raised[:1]),
                hint="Each request takes one step, and a step without a call ends the turn.",
            )

    def _call(self, call: Step | FakeCall, variables: dict[str, Any], tools: Mapping[str, Tool]) -> ToolCall:
        self._calls += 1
        name = render_text(call.call or "", variables)
        arguments = "{}" if call.args is None else as_text(render(call.args, variables))
        return ToolCall(f"call_{self._calls}", _wire_name(name, tools), arguments)

    def _no_step(self) -> CaseError:
        if not self._steps:
            message = "the fake model has no steps for this turn"
            hint = "Add `fake:` steps, or a `fake:` rule that fits the message, or name a real model."
        else:
            message = f"the agent made request {self._played + 1}, but the fake model has no step left"
            hint = "The model is asked again after each call, so end the steps with a `say`."
        return CaseError("script", message, position=self._locate(self._path), hint=hint)


def _results(calls: Collection[Call]) -> dict[str, Any]:
    results: dict[str, Any] = {}
    variables: dict[str, Any] = {"results": results}
    finished = set()
    for call in calls:
        if call.has_ended:
            results[call.name] = call.result if call.error is None else call.error
            if call.parent not in finished:  # a tool's result comes after those of the calls within it
                variables["result"] = results[call.name]
            finished.add(call.id)
    return variables


def _wire_name(name: str, tools: Mapping[str, Tool]) -> str:
    """A step may name a tool as checks do, whatever the agent calls it on the wire."""
    if name in tools:
        return name
    fitting = [wire for wire, tool in tools.items() if name in (tool.name, f"{tool.plugin}.{tool.name}")]
    return fitting[0] if len(fitting) == 1 else name
