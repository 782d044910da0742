"""Defines what `agent:` may hold."""

from typing import Annotated, Any, Literal

from agentbench.checks import matcher_of
from agentbench.errors import did_you_mean
from agentbench.specs import (
    NOT_EMPTY,
    After,
    Before,
    Bounds,
    Flaw,
    FlawsError,
    Name,
    Names,
    Spec,
    Text,
    refuse,
)
from agentbench.suite.kernel_spec import FiltersSpec, SettingsSpec, ToolSpec, unique_names
from agentbench.suite.service_spec import service_flaws

_SERVICE_KEYS = ("start", "restart", "protocol", "request", "reply", "calls", "headers")
# Each row lists the keys that one kind of agent takes. Its first key names the kind.
_KINDS = (
    ("group", "name", "model"),
    ("python", "name", "context", "watch", "known_tools"),
    ("factory", "name", "context", "watch", "known_tools"),
    ("command", "name", "watch", "known_tools"),
    ("url", *_SERVICE_KEYS, "name", "watch", "known_tools"),
)
_KERNEL_KEYS = ("name", "description", "instructions", "model", "plugins", "tools", "filters", "settings")


class PluginSpec(Spec):
    """Gives an agent tools. It has one of `python`, `openapi`, `mcp` and `agent`."""

    python: Name | None = None
    """A class, an instance or a module, as `file.py:Name`. That text alone is short for this key."""
    openapi: Name | None = None
    """An OpenAPI document: a file beside the suite, or a URL."""
    base_url: str | None = None
    """Replaces the document's server, path and all. Without it, the first server is used, with its variables'
    defaults."""
    headers: dict[str, str] = {}
    """Sent with every OpenAPI request. The model can neither see nor replace them."""
    namespacing: bool = False
    """Names the nested fields of an OpenAPI body by their whole path."""
    mcp: Annotated[list[str] | None, NOT_EMPTY] = None
    """The command that starts an MCP server."""
    env: dict[str, str] = {}
    """Variables to add to the MCP server's environment."""
    agent: "AgentSpec | None" = None
    """Another agent, which is offered as one tool."""

    def check(self) -> None:
        kinds = (("python",), ("openapi", "base_url", "headers", "namespacing"), ("mcp", "env"), ("agent",))
        keys = next((keys for keys in kinds if getattr(self, keys[0]) is not None), None)
        if keys is None:
            raise ValueError("a plugin is `file.py:Name`, or has one of `openapi`, `mcp` and `agent`")
        _allow_only(self, keys, f"`{keys[0]}`")
        if self.agent and self.agent.kind != "kernel":
            raise ValueError("only an agent on the built-in kernel can be a tool")


def _plugin(value: Any) -> Any:
    return {"python": value} if isinstance(value, str) else value


class Termination(Spec):
    """Ends a group chat, by `reply` or by a function."""

    agents: Names = []
    """Only these agents may end the chat."""
    reply: Annotated[Any, matcher_of("reply", "string")] = None
    """The chat ends once a reply fits this matcher."""
    python: Name | None = None
    """A `file.py:fn` that gets the agent that spoke and the history. That text alone is short for this
    key."""

    def check(self) -> None:
        if ("reply" in self.written_keys) == (self.python is not None):
            raise ValueError("`termination` takes either `reply` or a function")


class GroupSpec(Spec):
    """Lets several agents take turns to answer."""

    agents: Annotated[list["AgentSpec"], NOT_EMPTY]
    """The members, each with a `name` of its own."""
    selection: Name = "round_robin"
    """Who speaks next: `round_robin`, `model`, or a `file.py:fn` that gets the agents and the history and
    returns an agent or its name."""
    termination: Annotated[Termination | None, Before(_plugin, str | Termination)] = None
    """When the chat ends."""
    max_iterations: Annotated[int, Bounds(ge=1)] = 10
    """The most replies in a turn. Reaching it fails the case, unless `stop` expects that."""

    def check(self) -> None:
        flaws, names = [], [agent.name for agent in self.agents]
        for index, agent in enumerate(self.agents):
            if agent.kind != "kernel":
                flaws.append(Flaw(("agents", index), "a group holds only agents on the built-in kernel"))
            elif "name" not in agent.written_keys or agent.name in names[:index]:
                flaws.append(Flaw(("agents", index, "name"), "each agent of a group needs a name of its own"))
        for name in self.termination.agents if self.termination else ():
            if name not in names:
                flaws.append(
                    Flaw(("termination", "agents"), f"no agent is named `{name}`", did_you_mean(name, names))
                )
        if ":" not in self.selection and self.selection not in ("round_robin", "model"):
            hint = did_you_mean(self.selection, ("round_robin", "model", "file.py:fn"))
            flaws.append(Flaw(("selection",), f"`selection` cannot be `{self.selection}`", hint))
        refuse(flaws)


class AgentSpec(Spec):
    """Describes the agent under test."""

    name: Name = "Assistant"
    """The agent's name in a group, and in checks on who spoke."""
    description: str = ""
    """Kernel: what other agents are told about this one."""
    instructions: str = ""
    """Kernel: the system message."""
    model: Name | None = None
    """Kernel: a model of its own, which `--model` does not change."""
    plugins: dict[str, Annotated[PluginSpec, Before(_plugin, str | PluginSpec)]] = {}
    """Kernel: sets of tools, by a name of your choice."""
    tools: Annotated[list[ToolSpec], After(unique_names)] = []
    """Kernel: tools that need no Python."""
    filters: FiltersSpec = FiltersSpec()
    """Kernel: functions that run around calls and prompts."""
    settings: SettingsSpec = SettingsSpec()
    """Kernel: the tool loop, and the parameters of each request."""
    group: GroupSpec | None = None
    """A group chat of kernel agents. Only `name` and `model` go with it."""
    python: Name | None = None
    """A framework's agent, or a function from messages to a reply, as `app.py:agent`."""
    factory: Name | None = None
    """A function without arguments that builds such an agent anew for each case."""
    context: Name | dict[str, Any] | None = None
    """What the framework passes to tools: a mapping, or a function that makes it."""
    command: Annotated[list[str] | None, NOT_EMPTY] = None
    """The command of a process in any language, which reads and writes lines of JSON."""
    url: Name | None = None
    """The whole address of a service."""
    start: Annotated[list[Text] | None, NOT_EMPTY] = None
    """Service: the command that starts it. Without this, it is remote."""
    restart: bool = False
    """Service: starts it anew for each case."""
    protocol: Literal["json", "openai", "a2a", "ag-ui"] = "json"
    """Service: what it speaks."""
    request: Any = None
    """Service: the JSON to post, with expressions such as `{{ user }}` and `{{ session }}`."""
    reply: Name | None = None
    """Service: the dotted path to the reply, in the answer or its events."""
    calls: Name | None = None
    """Service: the dotted path to a list of `{name, args, result}`."""
    headers: dict[str, Text] = {}
    """Service: headers for each request."""
    watch: Names | None = None
    """Functions, classes or modules whose runs count as calls. `[]` says that the agent has no tools."""
    known_tools: Names = []
    """Tools that an outside agent has but does not always offer."""

    @property
    def kind(self) -> str:
        return next((keys[0] for keys in _KINDS if getattr(self, keys[0]) is not None), "kernel")

    @property
    def is_remote(self) -> bool:
        return self.url is not None and self.start is None

    def check(self) -> None:
        kind = self.kind
        keys = next((keys for keys in _KINDS if keys[0] == kind), _KERNEL_KEYS)
        _allow_only(self, keys, "an agent on the built-in kernel" if kind == "kernel" else f"`{kind}`")
        if kind == "url":
            refuse(list(service_flaws(self)))
        if self.watch and not (self.python or self.factory):
            hint = "Only `watch: []` fits here, for an agent that has no tools."
            raise FlawsError([Flaw(("watch",), "functions in another process cannot be watched", hint)])


def merged(base: Any, over: Any) -> Any:
    """Merge a case's agent over its suite's. An agent of another kind replaces the suite's."""
    if (
        isinstance(base, dict)
        and isinstance(over, dict)
        and any(k in over and k not in base for k, *_ in _KINDS)
    ):
        return over
    return _deep_merge(base, over)


def _deep_merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    both = base | {key: _deep_merge(base.get(key), value) for key, value in over.items()}
    # A `null` removes the key.
    return {key: value for key, value in both.items() if value is not None or key not in base}


def _allow_only(spec: Spec, keys: tuple[str, ...], owner: str) -> None:
    if others := sorted(spec.written_keys - set(keys)):
        raise FlawsError(Flaw((key,), f"`{key}` does not go with {owner}") for key in others)
