"""Lets an agent in another process reach its case's model, through base URLs on loopback."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from agentbench.channels.channel import Channel
from agentbench.intercept.children import child_environment


@dataclass(frozen=True, slots=True)
class _Provider:
    url_variables: tuple[str, ...]
    default_url: str
    key_variables: dict[str, tuple[str, ...]]  # for each header that may hold a key


_PROVIDERS = (
    _Provider(
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        {"authorization": ("OPENAI_API_KEY",)},
    ),
    _Provider(
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        "https://api.anthropic.com",
        # The SDK's versions differ in the header that they send the key in.
        {"x-api-key": ("ANTHROPIC_API_KEY",), "authorization": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")},
    ),
    _Provider(
        ("AZURE_OPENAI_ENDPOINT",),
        "https://azure-openai-endpoint-is-unset.invalid",  # Azure has no default
        {
            "api-key": ("AZURE_OPENAI_API_KEY",),
            "authorization": ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
        },
    ),
)


class Gateway:
    """Loopback base URLs for `command:` agents. `env` holds the providers' real addresses and keys.

    All gateways of a process share one server, which starts on first use and needs no closing.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = dict(env)

    @contextmanager
    def admit(self, channel: Channel) -> Iterator[dict[str, str]]:
        """Yield the whole environment for this case's process. Its base URLs work until the block ends."""
        from agentbench.intercept.server import Route, loopback_server

        environment = child_environment(self._env, channel.hosts)
        with ExitStack() as stack:
            for provider in _PROVIDERS:
                base_url = self._first(provider.url_variables) or provider.default_url
                keys = {name: self._first(variables) for name, variables in provider.key_variables.items()}
                route = Route(channel, base_url.rstrip("/"), keys)
                url = stack.enter_context(loopback_server().serving(route))
                environment |= dict.fromkeys(provider.url_variables, url)
            yield environment

    def _first(self, variables: tuple[str, ...]) -> str:
        return next(filter(None, map(self._env.get, variables)), "").strip()
