"""Defines the steps and rules that a suite gives the fake model."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from agentbench import patterns
from agentbench.specs import Name, Spec, Text
from agentbench.templates import TemplateError, check_syntax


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

    when: Regex | None = Field(
        None, description="Only for a request whose instructions or latest message fit."
    )
    agent: Name | None = Field(None, description="Only for a request that this agent makes.")
    say: Annotated[Text, AfterValidator(_template)] | None = None
    call: _Name | None = None
    args: _Arguments = None
    calls: list[FakeCall] | None = Field(None, min_length=1, description="Parallel calls.")
    error: int | None = Field(None, ge=400, le=599, description="Answer with this HTTP status.")

    @property
    def is_marked(self) -> bool:
        return self.when is not None or self.agent is not None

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
