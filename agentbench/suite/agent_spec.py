"""Defines what `agent:` may hold."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agentbench.checks import Matcher
from agentbench.errors import did_you_mean
from agentbench.specs import Flaw, FlawsError, Name, Names, Spec, Text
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


class SettingsSpec(Spec):
    """Sets how the tool loop runs, and what goes into each request."""

    function_choice: Literal["auto", "none", "required"] = "auto"
    max_rounds: int = Field(10, ge=1)
    stream: bool = False
    concurrent_calls: bool = False
    invoke: bool = Field(True, description="If false, a turn ends with the model's first reply.")
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    seed: int | None = None
    stop: Any = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    logit_bias: Any = None
    logprobs: bool | None = None
    top_logprobs: int | None = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None
    response_format: Any = None
    service_tier: str | None = None
    store: bool | None = None
    metadata: Any = None
    user: str | None = None
    extra_body: dict[str, Any] = Field({}, description="Any other parameters, sent as they are.")

    @property
    def parameters(self) -> dict[str, Any]:
        loop = {"function_choice", "max_rounds", "stream", "concurrent_calls", "invoke", "extra_body"}
        return {key: getattr(self, key) for key in sorted(self.model_fields_set - loop)} | self.extra_body


class ToolSpec(Spec):
    """Declares a function without Python."""

    name: Name
    description: str = ""
    parameters: dict[str, Any] = Field({"type": "object", "properties": {}}, description="A JSON Schema.")
    returns: Any = None


class PluginSpec(Spec):
    python: Name | None = Field(None, description="A class, an instance or a module: `file.py:Name`.")
    openapi: Name | None = Field(None, description="An OpenAPI document: a file or a URL.")
    base_url: str | None = None
    headers: dict[str, str] = {}
    namespacing: bool = False
    mcp: list[str] | None = Field(None, min_length=1, description="The command of an MCP server.")
    env: dict[str, str] = {}
    agent: "AgentSpec | None" = Field(None, description="Another agent, offered as one tool.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = (("python",), ("openapi", "base_url", "headers", "namespacing"), ("mcp", "env"), ("agent",))
        keys = next((keys for keys in kinds if getattr(self, keys[0]) is not None), None)
        if keys is None:
            raise ValueError("a plugin is `file.py:Name`, or has one of `openapi`, `mcp` and `agent`")
        _allow_only(self, keys, f"`{keys[0]}`")
        if self.agent and self.agent.kind != "kernel":
            raise ValueError("only an agent on the built-in kernel can be a tool")
        return self


def _plugin(value: Any) -> Any:
    return {"python": value} if isinstance(value, str) else value


class FiltersSpec(Spec):
    """Lists filters, each as `file.py:fn`. The first one is the outermost."""

    function: Names = []
    prompt: Names = []
    auto_invocation: Names = []


class Termination(Spec):
    agents: Names = Field([], description="Only these may end the chat.")
    reply: Matcher = None
    python: Name | None = None

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if ("reply" in self.model_fields_set) == (self.python is not None):
            raise ValueError("`termination` takes either `reply` or a function")
        return self


class GroupSpec(Spec):
    agents: "list[AgentSpec]" = Field(min_length=1)
    selection: Name = Field("round_robin", description="`round_robin`, `model` or `file.py:fn`.")
    termination: Annotated[
        Termination | None, BeforeValidator(_plugin, json_schema_input_type=str | Termination)
    ] = None
    max_iterations: int = Field(10, ge=1)

    @model_validator(mode="after")
    def _names_its_members(self) -> Self:
        flaws, names = [], [agent.name for agent in self.agents]
        for index, agent in enumerate(self.agents):
            if agent.kind != "kernel":
                flaws.append(Flaw(("agents", index), "a group holds only agents on the built-in kernel"))
            elif "name" not in agent.model_fields_set or agent.name in names[:index]:
                flaws.append(Flaw(("agents", index, "name"), "each agent of a group needs a name of its own"))
        for name in self.termination.agents if self.termination else ():
            if name not in names:
                flaws.append(
                    Flaw(("termination", "agents"), f"no agent is named `{name}`", did_you_mean(name, names))
                )
        if ":" not in self.selection and self.selection not in ("round_robin", "model"):
            hint = did_you_mean(self.selection, ("round_robin", "model", "file.py:fn"))
            flaws.append(Flaw(("selection",), f"`selection` cannot be `{self.selection}`", hint))
        if flaws:
            raise FlawsError(flaws)
        return self


def _unique_names(tools: list[ToolSpec]) -> list[ToolSpec]:
    first = {tool.name: index for index, tool in reversed(list(enumerate(tools)))}
    if repeated := [(index, tool.name) for index, tool in enumerate(tools) if first[tool.name] != index]:
        raise FlawsError(Flaw((index, "name"), f"duplicate tool name `{name}`") for index, name in repeated)
    return tools


class AgentSpec(Spec):
    """Describes the agent under test."""

    name: Name = "Assistant"
    description: str = Field("", description="What other agents are told about this one.")
    instructions: str = ""
    model: Name | None = Field(None, description="A model of its own, which `--model` does not change.")
    plugins: dict[
        str, Annotated[PluginSpec, BeforeValidator(_plugin, json_schema_input_type=str | PluginSpec)]
    ] = {}
    tools: Annotated[list[ToolSpec], AfterValidator(_unique_names)] = []
    filters: FiltersSpec = Field(default_factory=FiltersSpec.model_construct)
    settings: SettingsSpec = Field(default_factory=SettingsSpec.model_construct)
    group: GroupSpec | None = None
    python: Name | None = Field(None, description="A framework's agent, or a function: `app.py:agent`.")
    factory: Name | None = Field(None, description="Builds such an agent anew for each case.")
    context: Name | dict[str, Any] | None = Field(
        None, description="What the framework passes to tools: a mapping, or a function that makes it."
    )
    command: list[str] | None = Field(None, min_length=1, description="A process in any language.")
    url: Name | None = Field(None, description="The whole address of a service.")
    start: list[Text] | None = Field(None, min_length=1, description="The command that runs the service.")
    restart: bool = Field(False, description="Each case gets a new service.")
    protocol: Literal["json", "openai", "a2a", "ag-ui"] = "json"
    request: Any = Field(None, description="The JSON to post, with `{{ user }}` and `{{ session }}`.")
    reply: Name | None = Field(None, description="The dotted path to the reply, in the answer or its events.")
    calls: Name | None = Field(None, description="The dotted path to a list of {name, args, result}.")
    headers: dict[str, Text] = {}
    watch: Names | None = Field(None, description="Functions or modules that are tools. `[]`: it has none.")
    known_tools: Names = Field([], description="Tools that an outside agent has but does not always offer.")

    @property
    def kind(self) -> str:
        return next((keys[0] for keys in _KINDS if getattr(self, keys[0]) is not None), "kernel")

    @property
    def is_remote(self) -> bool:
        return self.url is not None and self.start is None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kind = self.kind
        keys = next((keys for keys in _KINDS if keys[0] == kind), _KERNEL_KEYS)
        _allow_only(self, keys, "an agent on the built-in kernel" if kind == "kernel" else f"`{kind}`")
        if kind == "url" and (flaws := list(service_flaws(self))):
            raise FlawsError(flaws)
        if self.watch and not (self.python or self.factory):
            hint = "Only `watch: []` fits here, for an agent that has no tools."
            raise FlawsError([Flaw(("watch",), "functions in another process cannot be watched", hint)])
        return self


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
    if others := sorted(spec.model_fields_set - set(keys)):
        raise FlawsError(Flaw((key,), f"`{key}` does not go with {owner}") for key in others)
