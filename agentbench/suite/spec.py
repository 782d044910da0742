"""Defines what a suite file may hold."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agentbench.channels import FakeRule, Regex, Step
from agentbench.checks import Expect, Intended, Matcher
from agentbench.config.validation import HOST
from agentbench.errors import did_you_mean
from agentbench.specs import Flaw, FlawsError, Name, Names, Spec, Text, ValidatedLater
from agentbench.suite.agent_spec import AgentSpec
from agentbench.suite.media import UserMessage
from agentbench.turn_input import Approval, Resume, TurnInput
from agentbench.values import as_list

_ROLES = ("system", "developer", "user", "assistant", "tool")
_STUB_FORMS = ({"returns"}, {"raises"}, {"real", "raises"}, {"real", "append"}, {"real"}, {"recorded"})


class Stub(Spec):
    """Says what happens in place of one call."""

    when: Matcher = Field(None, description="It answers only the calls whose arguments match.")
    delay: float = Field(0, ge=0, allow_inf_nan=False, description="Seconds to wait first.")
    returns: Any = None
    append: Name | None = Field(None, description="Text to add to the real result.")
    raises: Name | None = None
    real: bool = Field(False, description="The real function runs.")
    recorded: bool = Field(False, description="It runs while recording, and is played back after.")

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        keys = self.model_fields_set - {"when", "delay"}
        if {key for key in keys if key == "returns" or getattr(self, key)} not in _STUB_FORMS:
            raise ValueError(
                "a stub is {returns: …}, {raises: …}, {real: true, raises: …}, {real: true, append: …}, "
                "`real` or `recorded`"
            )
        if "when" in self.model_fields_set and not isinstance(self.when, dict):
            raise FlawsError([Flaw(("when",), "`when` takes arguments by name, such as {city: Oslo}")])
        return self


def _stub(value: Any) -> Any:
    if isinstance(value, str) and value not in ("real", "recorded"):
        raise FlawsError(
            [Flaw((), f"a stub cannot be `{value}`", f"To return it, write {{returns: {value}}}.")]
        )
    return {value: True} if isinstance(value, str) else value


_Stub = Annotated[Stub, BeforeValidator(_stub, json_schema_input_type=Stub | Literal["real", "recorded"])]
_Stubs = Annotated[
    list[_Stub], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=_Stub | list[_Stub])
]


class HttpSpec(Spec):
    """Answers a tool's HTTP requests."""

    url: Matcher
    method: Name | None = None
    status: int = Field(200, ge=200, le=599)
    json_body: Any = Field(None, alias="json")
    text: str | None = None
    headers: dict[str, Text] = {}

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if {"json_body", "text"} <= self.model_fields_set:
            raise ValueError("an answer takes `json` or `text`, not both")
        return self


class Simulation(Spec):
    """Lets a model play the user."""

    goal: Name
    persona: Name | None = None
    model: Name
    max_turns: int = Field(10, ge=1)


class TurnSpec(Spec):
    user: UserMessage | None = None
    approve: bool | Annotated[dict[str, bool], Field(min_length=1)] | None = Field(
        None, description="Answers the calls that wait for approval: all alike, or by their tools' names."
    )
    resume: Any = Field(None, description="Answers the agent's pause with this value.")
    fake: list[Step] | None = Field(None, description="The fake model's answers, one for each request.")
    expect: Expect | None = None

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.user is not None) + (self.approve is not None) + ("resume" in self.model_fields_set) != 1:
            raise ValueError("a turn takes exactly one of `user`, `approve` and `resume`")
        return self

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
    return message


_Tags = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


class SharedSpec(Spec):
    """Holds the keys that a suite may set for all its cases, and a case for itself."""

    description: str = ""
    # It is validated once a case's agent is merged over the suite's.
    agent: Annotated[Any, ValidatedLater(AgentSpec | None)] = None
    tags: _Tags | None = None
    skip: Name | None = Field(None, description="The reason to skip.")
    given: dict[str, Any] | None = Field(None, description="Starting values, by dotted path.")
    history: list[Annotated[dict[str, Any], AfterValidator(_message)]] | None = None
    stubs: dict[str, _Stubs] | None = Field(None, description="By tool name, or by `module:function`.")
    http: list[HttpSpec] | None = None
    now: Annotated[str, AfterValidator(_date_time)] | None = Field(None, description="Fixes the wall clock.")
    fixture: Name | None = Field(None, description="A generator that runs around each case.")
    timeout: float | None = Field(None, gt=0, description="Seconds for a case: 300 by default.")
    max_requests: int | None = Field(None, ge=1, description="Model requests in a turn: 100 by default.")
    tool_errors: Literal["allow", "fail", "ignore"] | None = Field(
        None, description="With `ignore`, checks see only the calls that ran without an error."
    )
    min_pass_rate: float | None = Field(None, gt=0, le=1, description="The share of trials that must pass.")
    intended: Intended | None = None


class Product(Spec):
    """Crosses sets of rows."""

    product: list[list[dict[str, Any]] | str] = Field(min_length=1)


class CaseSpec(SharedSpec):
    name: Annotated[Text, Field(min_length=1)]
    each: list[dict[str, Any]] | str | Product | None = Field(None, description="Rows, or a file of them.")
    turns: list[TurnSpec] | None = Field(None, min_length=1)
    user: UserMessage | None = Field(None, description="The message of a case with one turn.")
    fake: list[Step] | None = None
    simulate: Simulation | None = None
    expect: Expect | None = Field(None, description="Checks over the whole conversation.")

    @model_validator(mode="after")
    def _has_one_conversation(self) -> Self:
        if (self.turns is not None) + (self.user is not None) + (self.simulate is not None) != 1:
            raise ValueError("a case takes exactly one of `user`, `turns` and `simulate`")
        if self.fake is not None and self.user is None:
            raise FlawsError(
                [Flaw(("fake",), "`fake` steps belong beside the `user` message that they answer")]
            )
        return self


def _host(text: str) -> str:
    if not re.fullmatch(HOST, text):
        raise ValueError(f"`{text}` is not a host or host:port, without a scheme or a path")
    return text


class ExploreSpec(Spec):
    """Says what `agentbench explore` may touch."""

    tools: Annotated[Names, Field(min_length=1, description="They really run, with made-up arguments.")]
    allow_hosts: list[Annotated[Name, AfterValidator(_host)]] = Field(
        [], description="The project's own `allow_hosts` does not apply."
    )


class SuiteSpec(SharedSpec):
    """Describes an agent, and the conversations that it is tested with."""

    name: Annotated[Text, Field(min_length=1)] | None = None
    model: Annotated[Names, Field(min_length=1)] = ["fake"]
    # Each is validated once it is merged over `agent`.
    variants: dict[Annotated[Text, Field(min_length=1)], Annotated[Any, ValidatedLater(AgentSpec)]] = Field(
        {}, description="Named changes to `agent`."
    )
    judge_model: Name | None = None
    always: Expect | None = Field(None, description="Checks that hold in every case.")
    fake: list[FakeRule] = Field([], description="Answers for turns that have no steps of their own.")
    volatile: list[Regex] = Field([], description="Text that may differ from a recorded request.")
    read_only: Names = Field([], description="Tools that `accept` and `mutate` leave free.")
    explore: ExploreSpec | None = None
    concurrent: bool = Field(False, description="Cases may overlap, though they share a fixture or object.")
    keep_state: bool = Field(False, description="A case may find what earlier ones left in module variables.")
    # They are validated one by one, once their rows are filled in.
    cases: Annotated[Any, ValidatedLater(list[CaseSpec])] = []


def json_schema() -> dict[str, Any]:
    """Return the suite format for editors. Any value may also be a `$file` or an expression."""
    schema = SuiteSpec.model_json_schema()
    definitions = schema["$defs"]
    del definitions["GroupSpec"]["required"]  # A case may change just a part of its suite's group.
    for model in [schema, *definitions.values()]:
        for key, field in model.get("properties", {}).items():
            notes = {note: field.pop(note) for note in ("title", "description", "default") if note in field}
            model["properties"][key] = notes | _or_file_or_expression(field)
    definitions["Later"] = {
        "anyOf": [
            {"type": "object", "properties": {"$file": {"type": "string"}}, "required": ["$file"]},
            {"type": "string", "pattern": r"^\{\{.*\}\}$"},
        ]
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "agentbench suite"}


def _or_file_or_expression(schema: dict[str, Any]) -> dict[str, Any]:
    for option in schema.get("anyOf", [schema]):
        for inner in ("items", "additionalProperties"):
            if isinstance(option.get(inner), dict):
                option[inner] = _or_file_or_expression(option[inner])
    return {"anyOf": [schema, {"$ref": "#/$defs/Later"}]}
