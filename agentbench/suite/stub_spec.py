"""Defines what stands in for a tool, and for the servers that a tool asks."""

from typing import Annotated, Any, Literal

from agentbench.checks import matcher_of
from agentbench.specs import NOT_EMPTY, Before, Bounds, Flaw, FlawsError, Name, Spec, Text
from agentbench.values import as_list

_STUB_FORMS = ({"returns"}, {"raises"}, {"real", "raises"}, {"real", "append"}, {"real"}, {"recorded"})


class Stub(Spec):
    """Says what happens in place of one call."""

    when: Annotated[Any, matcher_of("when", "object")] = None
    """Answers only the calls whose arguments match."""
    delay: Annotated[float, Bounds(ge=0)] = 0
    """Seconds to wait first."""
    returns: Any = None
    """The result of the call."""
    append: Name | None = None
    """With `real`, text to add to the real result."""
    raises: Name | None = None
    """The call fails with this message, which does not fail the case."""
    real: bool = False
    """The real function runs. The word `real` alone is short for this."""
    recorded: bool = False
    """The function runs while recording, and is played back after. The word `recorded` alone is short for
    this."""

    def check(self) -> None:
        keys = self.written_keys - {"when", "delay"}
        if {key for key in keys if key == "returns" or getattr(self, key)} not in _STUB_FORMS:
            raise ValueError(
                "a stub is {returns: …}, {raises: …}, {real: true, raises: …}, {real: true, append: …}, "
                "`real` or `recorded`"
            )
        if "when" in self.written_keys and not isinstance(self.when, dict):
            raise FlawsError([Flaw(("when",), "`when` takes arguments by name, such as {city: Oslo}")])


def _stub(value: Any) -> Any:
    if isinstance(value, str) and value not in ("real", "recorded"):
        raise FlawsError(
            [Flaw((), f"a stub cannot be `{value}`", f"To return it, write {{returns: {value}}}.")]
        )
    return {value: True} if isinstance(value, str) else value


_Stub = Annotated[Stub, Before(_stub, Stub | Literal["real", "recorded"])]
Stubs = Annotated[list[_Stub], NOT_EMPTY, Before(as_list, _Stub | list[_Stub])]


class HttpSpec(Spec):
    """Answers a tool's HTTP requests."""

    url: Annotated[Any, matcher_of("url", "string")]
    """A matcher for the whole URL, with its query as sent. Plain text fits however the URL is escaped or its
    parameters are ordered, and without a `?` it fits any query."""
    method: Name | None = None
    """Answers only requests with this method."""
    status: Annotated[int, Bounds(ge=200, le=599)] = 200
    """The response's status."""
    json: Any = None
    """The response's body, as JSON."""
    text: str | None = None
    """The response's body, as text."""
    headers: dict[str, Text] = {}
    """The response's headers."""

    def check(self) -> None:
        if {"json", "text"} <= self.written_keys:
            raise ValueError("an answer takes `json` or `text`, not both")
