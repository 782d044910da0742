"""Defines the settings, declared tools and filters of an agent on the built-in kernel."""

from typing import Annotated, Any, Literal

from agentbench.specs import Bounds, Flaw, FlawsError, Name, Names, Spec


class SettingsSpec(Spec):
    """Sets how the tool loop runs, and what goes into each request."""

    function_choice: Literal["auto", "none", "required"] = "auto"
    """Whether the model may call tools. `required` binds only a turn's first request."""
    max_rounds: Annotated[int, Bounds(ge=1)] = 10
    """The most model requests in a turn. Reaching it fails the case, unless `stop` expects that."""
    stream: bool = False
    """Asks for streamed answers."""
    concurrent_calls: bool = False
    """Runs one reply's calls at once, not in the model's order."""
    invoke: bool = True
    """With `false`, a turn ends with the model's first reply, and no tool runs."""
    temperature: float | None = None
    """How random the model's sampling is."""
    top_p: float | None = None
    """The probability mass to sample from."""
    top_k: int | None = None
    """How many of the likeliest tokens to sample from."""
    max_tokens: int | None = None
    """The most tokens in a reply."""
    max_completion_tokens: int | None = None
    """The most tokens in a reply, with its reasoning."""
    seed: int | None = None
    """The seed for the model's sampling."""
    stop: Any = None
    """Text at which the model stops, or a list of texts."""
    frequency_penalty: float | None = None
    """Penalises tokens by how often they have appeared."""
    presence_penalty: float | None = None
    """Penalises tokens that have appeared."""
    logit_bias: Any = None
    """Makes tokens more or less likely, by their ids."""
    logprobs: bool | None = None
    """Asks for the log probability of each token."""
    top_logprobs: int | None = None
    """How many alternatives to list for each token."""
    parallel_tool_calls: bool | None = None
    """Whether one reply may hold several calls."""
    reasoning_effort: str | None = None
    """How much a reasoning model thinks, such as `low`."""
    verbosity: str | None = None
    """How long the model's answers are, such as `low`."""
    response_format: Any = None
    """The form of the reply, such as a JSON Schema."""
    service_tier: str | None = None
    """The provider's tier of service."""
    store: bool | None = None
    """Whether the provider keeps the completion."""
    metadata: Any = None
    """Labels for a completion that the provider keeps."""
    user: str | None = None
    """Tells the provider who the end user is."""
    extra_body: dict[str, Any] = {}
    """Any other parameters, which are sent as they are."""

    @property
    def parameters(self) -> dict[str, Any]:
        loop = {"function_choice", "max_rounds", "stream", "concurrent_calls", "invoke", "extra_body"}
        return {key: getattr(self, key) for key in sorted(self.written_keys - loop)} | self.extra_body


class ToolSpec(Spec):
    """Declares a function without Python."""

    name: Name
    """The name that the model calls."""
    description: str = ""
    """What the model is told about the tool."""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    """The JSON Schema of its arguments."""
    returns: Any = None
    """The result of every call."""


def unique_names(tools: list[ToolSpec]) -> list[ToolSpec]:
    first = {tool.name: index for index, tool in reversed(list(enumerate(tools)))}
    if repeated := [(index, tool.name) for index, tool in enumerate(tools) if first[tool.name] != index]:
        raise FlawsError(Flaw((index, "name"), f"duplicate tool name `{name}`") for index, name in repeated)
    return tools


class FiltersSpec(Spec):
    """Lists filters, each as `file.py:fn`. The first one is the outermost."""

    function: Names = []
    """Filters around every call of a function."""
    prompt: Names = []
    """Filters around the rendering of a prompt."""
    auto_invocation: Names = []
    """Filters around each call that the model asks for."""
