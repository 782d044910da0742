"""Defines what a case may hold."""

from datetime import datetime
from typing import Annotated, Any, Literal

from agentbench.channels import Step
from agentbench.checks import Expect, Intended
from agentbench.errors import did_you_mean
from agentbench.specs import NOT_EMPTY, After, Before, Bounds, Flaw, FlawsError, Name, Spec, Text, WrittenAs
from agentbench.suite.agent_spec import AgentSpec
from agentbench.suite.media import UserMessage
from agentbench.suite.stub_spec import HttpSpec, Stubs
from agentbench.transcript import to_json
from agentbench.turn_input import Approval, Resume, TurnInput
from agentbench.values import as_list
from agentbench.wire.arguments import compact_text

_ROLES = ("system", "developer", "user", "assistant", "tool")


class Simulation(Spec):
    """Lets a model play the user."""

    goal: Name
    """What the user wants to achieve."""
    persona: Name | None = None
    """How the user behaves and writes."""
    model: Name
    """The model that plays the user. `--model` does not change it."""
    max_turns: Annotated[int, Bounds(ge=1)] = 10
    """The most turns that the user takes."""


class TurnSpec(Spec):
    """Holds one message from the user, and the checks on what the agent does with it."""

    user: UserMessage | None = None
    """The user's message: text, or a list of text, `{image: PATH}` and `{file: PATH}`."""
    approve: bool | Annotated[dict[str, bool], NOT_EMPTY] | None = None
    """In place of `user`, answers the calls that wait for approval: all alike, or by their tools' names."""
    resume: Any = None
    """In place of `user`, answers the agent's pause with this value."""
    fake: list[Step] | None = None
    """The fake model's answers, one for each request."""
    expect: Expect | None = None
    """Checks on this turn."""

    def check(self) -> None:
        if (self.user is not None) + (self.approve is not None) + ("resume" in self.written_keys) != 1:
            raise ValueError("a turn takes exactly one of `user`, `approve` and `resume`")

    @property
    def input(self) -> TurnInput:
        if self.user is not None:
            return self.user
        return Resume(self.resume) if self.approve is None else Approval(self.approve)


def _date_time(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        hint = "Write it as 2027-01-02T21:30, with a zone if you like: 2027-01-02T21:30+01:00."
        raise FlawsError([Flaw((), f"`{text}` is not a date and time", hint)]) from None
    return text


def _message(message: dict[str, Any]) -> dict[str, Any]:
    if (role := message.get("role")) not in _ROLES:
        raise FlawsError(
            [Flaw(("role",), "a message needs one of the known roles", did_you_mean(role, _ROLES))]
        )
    if "content" not in message and "tool_calls" not in message:
        raise ValueError("a message needs `content`")
    if _is_data(content := message.get("content"), role):
        return message | {"content": compact_text(to_json(content))}  # A model takes only text or parts.
    return message


def _is_data(content: Any, role: str) -> bool:
    """Tell whether content is a number, or a tool's result that is written as a mapping or a list."""
    if isinstance(content, list):
        are_parts = all(
            isinstance(part, str) or (isinstance(part, dict) and "type" in part) for part in content
        )
        return role == "tool" and not are_parts
    return isinstance(content, int | float) or (role == "tool" and isinstance(content, dict))


_Tags = Annotated[list[Text], Before(as_list, str | list[str])]


class SharedSpec(Spec):
    """Holds the keys that a suite may set for all its cases, and a case for itself."""

    description: str = ""
    """A note for readers."""
    # It is validated once a case's agent is merged over the suite's.
    agent: Annotated[Any, WrittenAs(AgentSpec | None)] = None
    """The agent under test. A case's keys are merged over the suite's, and `null` removes one."""
    tags: _Tags | None = None
    """Labels for `--tag` and `--exclude-tag`. A case has its suite's too."""
    skip: Name | None = None
    """The reason to skip."""
    given: dict[str, Any] | None = None
    """Starting values, by dotted path into the plugins, the fixture's value or the context. A case's are
    merged over the suite's."""
    history: list[Annotated[dict[str, Any], After(_message)]] | None = None
    """OpenAI-style messages that come before the first turn."""
    stubs: dict[str, Stubs] | None = None
    """Replacements for tools, by name or as `module:function`. A case's are merged over the suite's."""
    http: list[HttpSpec] | None = None
    """Answers to tools' HTTP requests. The first that fits is used, and a case's come before the suite's."""
    now: Annotated[str, After(_date_time)] | None = None
    """Fixes the wall clock, as in `2027-01-02T21:30`. Without a zone it is local time."""
    fixture: Name | None = None
    """A generator, sync or async, that sets up and tears down around each case, as `app.py:fresh_db`."""
    timeout: Annotated[float | None, Bounds(gt=0)] = None
    """Seconds for a case, 300 by default. It holds against a tool that blocks."""
    max_requests: Annotated[int | None, Bounds(ge=1)] = None
    """The most model requests in a turn, 100 by default."""
    tool_errors: Literal["allow", "fail", "ignore"] | None = None
    """By default, a call that raised or was rejected fails the case. `allow` lets it pass. `ignore` also
    hides it from all checks, with calls that were blocked or whose result reads like an error."""
    min_pass_rate: Annotated[float | None, Bounds(gt=0, le=1)] = None
    """With `--repeat`, the share of trials that must pass; by default, all. It never excuses `never` or
    `requires` under `always`."""
    intended: Intended | None = None
    """Freedoms that `mutate` is not to report. A case has its suite's too."""


class Product(Spec):
    """Crosses sets of rows."""

    product: Annotated[list[list[dict[str, Any]] | str], NOT_EMPTY]
    """Lists or files of rows. Each combination makes a case."""


class CaseSpec(SharedSpec):
    """Describes one conversation and its checks."""

    name: Annotated[Text, NOT_EMPTY]
    """The case's name, which is unique in its suite."""
    each: Annotated[Any, WrittenAs(list[dict[str, Any]] | str | Product)] = None
    """Rows that each make a case: a list, a `.csv`, `.tsv` or `.jsonl` file, or a `product`."""
    turns: Annotated[list[TurnSpec] | None, NOT_EMPTY] = None
    """The turns of the conversation."""
    user: UserMessage | None = None
    """In place of `turns`, the user's message in a case of one turn."""
    fake: list[Step] | None = None
    """Beside `user`, the fake model's answers, one for each request."""
    simulate: Simulation | None = None
    """In place of `turns`, lets a model play the user."""
    expect: Expect | None = None
    """Checks over the whole conversation."""

    @property
    def has_checks(self) -> bool:
        expects = [self.expect, *(turn.expect for turn in self.turns or ())]
        return any(expect is not None and not expect.is_empty for expect in expects)

    def check(self) -> None:
        if (self.turns is not None) + (self.user is not None) + (self.simulate is not None) != 1:
            raise ValueError("a case takes exactly one of `user`, `turns` and `simulate`")
        if self.fake is not None and self.user is None:
            raise FlawsError(
                [Flaw(("fake",), "`fake` steps belong beside the `user` message that they answer")]
            )
