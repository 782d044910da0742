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
_Name = Annotated[str, Field(min_length=1), AfterValidator(_template)]
_Arguments = Annotated[Any, AfterValidator(_arguments)]


class FakeCall(Spec):
    """Is one of several calls in a step."""

    call: _Name
    """The tool to call."""
    args: _Arguments = None
    """Its arguments. Text is sent as it stands, even if it is not JSON."""


class Step(Spec):
    """Is one answer of the fake model."""

    when: Regex | None = None
    """A regular expression. The step is only for a request whose instructions or latest message fit it."""
    agent: Name | None = None
    """The step is only for a request that this agent makes."""
    say: Annotated[Text, AfterValidator(_template)] | None = None
    """The text of the answer. It may stand beside calls."""
    call: _Name | None = None
    """The tool to call."""
    args: _Arguments = None
    """Its arguments. Text is sent as it stands, even if it is not JSON."""
    calls: list[FakeCall] | None = Field(None, min_length=1)
    """Several calls in one reply."""
    error: int | None = Field(None, ge=400, le=599)
    """Fails with this HTTP status. A kernel agent retries a 408, 409, 429 or 5xx at once, if steps are
    left."""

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
    """Gives steps to any turn that has none, if its message fits `when`."""

    when: Regex
    """A regular expression for the user's message. Steps see its named groups as `match`."""
    steps: list[Step] = Field(min_length=1)
    """The answers, one for each request."""
