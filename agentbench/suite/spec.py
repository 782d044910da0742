"""Defines what a suite file may hold."""

import re
from typing import Annotated, Any

from agentbench.channels import FakeRule, Regex
from agentbench.checks import Expect
from agentbench.config.records import HOST
from agentbench.specs import NOT_EMPTY, After, Name, Names, Spec, Text, WrittenAs
from agentbench.suite.agent_spec import AgentSpec
from agentbench.suite.case_spec import CaseSpec, SharedSpec


def _host(text: str) -> str:
    if not re.fullmatch(HOST, text):
        raise ValueError(f"`{text}` is not a host or host:port, without a scheme or a path")
    return text


class ExploreSpec(Spec):
    """Says what `agentbench explore` may touch."""

    tools: Annotated[Names, NOT_EMPTY]
    """The tools that it may call. They really run, with made-up arguments."""
    allow_hosts: list[Annotated[Name, After(_host)]] = []
    """The hosts that they may reach. The project's own `allow_hosts` does not apply."""


class SuiteSpec(SharedSpec):
    """Describes an agent, and the conversations that it is tested with."""

    name: Annotated[Text, NOT_EMPTY] | None = None
    """The suite's name, which is unique in a run. By default, the file's stem."""
    model: Annotated[Names, NOT_EMPTY] = ["fake"]
    """The model to run on, or a list of them. `--model` overrides it."""
    # Each is validated once it is merged over `agent`.
    variants: dict[Annotated[Text, NOT_EMPTY], Annotated[Any, WrittenAs(AgentSpec)]] = {}
    """Named changes to `agent`, which `--variant` chooses."""
    judge_model: Name | None = None
    """The model that answers `judge` checks."""
    always: Expect | None = None
    """Checks that hold in every case, beside its own."""
    fake: list[FakeRule] = []
    """Rules that answer the turns that have no steps of their own. The first that fits is used."""
    volatile: list[Regex] = []
    """Regular expressions for text that may differ from a recorded request."""
    read_only: Names = []
    """Tools that change nothing, which `accept` and `mutate` leave free."""
    explore: ExploreSpec | None = None
    """What `agentbench explore` may touch."""
    concurrent: bool = False
    """Lets cases overlap although they share a fixture or an object."""
    keep_state: bool = False
    """Lets a case find what earlier ones left in module variables."""
    # They are validated one by one, once their rows are filled in.
    cases: Annotated[Any, WrittenAs(list[CaseSpec])] = []
    """The cases. Each needs a check, of its own or under `always`."""
