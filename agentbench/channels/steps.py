"""Defines the steps and rules that a suite gives the fake model."""

from typing import Annotated, Any

from agentbench import patterns
from agentbench.specs import NOT_EMPTY, After, Bounds, Name, Spec, Text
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


Regex = Annotated[str, After(_regex)]
_Name = Annotated[str, NOT_EMPTY, After(_template)]
_Arguments = Annotated[Any, After(_arguments)]


class FakeCall(Spec):
    """One of several calls in a step."""

    call: _Name
    """The tool to call."""
    args: _Arguments = None
    """Its arguments. Text is sent as it stands, even if it is not JSON."""


class Step(Spec):
    """One answer of the fake model."""

    when: Regex | None = None
    """A regular expression. The step is only for a request whose instructions or latest message fit it."""
    agent: Name | None = None
    """The step is only for a request that this agent makes."""
    say: Annotated[Text, After(_template)] | None = None
    """The text of the answer. It may stand beside calls."""
    call: _Name | None = None
    """The tool to call."""
    args: _Arguments = None
    """Its arguments. Text is sent as it stands, even if it is not JSON."""
    calls: Annotated[list[FakeCall] | None, NOT_EMPTY] = None
    """Several calls in one reply."""
    error: Annotated[int | None, Bounds(ge=400, le=599)] = None
    """Fails with this HTTP status. A kernel agent retries a 408, 409, 429 or 5xx at once, if steps are
    left."""

    @property
    def is_marked(self) -> bool:
        return self.when is not None or self.agent is not None

    def check(self) -> None:
        if self.call is None and self.args is not None:
            raise ValueError("`args` needs a `call` beside it")
        if self.call and self.calls:
            raise ValueError("a step takes `call` or `calls`, not both")
        if (self.say is None and not self.call and not self.calls) == (self.error is None):
            raise ValueError("a step takes `say`, `call` or `calls`; or else `error` alone")


class FakeRule(Spec):
    """Gives steps to any turn that has none, if its message fits `when`."""

    when: Regex
    """A regular expression for the user's message. Steps see its named groups as `match`."""
    steps: Annotated[list[Step], NOT_EMPTY]
    """The answers, one for each request."""
