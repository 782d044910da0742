"""Lets an agent in another process reach its case's model, through base URLs on loopback."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from agentbench.channels.channel import Channel
from agentbench.intercept.children import child_environment
from agentbench.intercept.keys import DUMMY_KEY, cloud_dummies
from agentbench.providers import aws, google
from agentbench.providers.registry import PROVIDERS, Authorize, Env, first_set, ollama_origin
from agentbench.wire import Request


@dataclass(frozen=True, slots=True)
class _Variables:
    """The variables through which one provider's SDKs find its server and their keys."""

    url_variables: tuple[str, ...]
    default_url: str
    key_variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for each header with a key
    # Where the server depends on the request, this finds it from the base URL, the path and the headers.
    locate: Callable[[str, str, Mapping[str, str], Env], str] = lambda base_url, *_: base_url
    authorize: Authorize | None = None  # for credentials that are no fixed key
    general_variables: tuple[str, ...] = ()  # give the real address too, but other services use them as well
    suffix: str = ""  # of the gateway's base URL


def _vertex_server(base_url: str, path: str, headers: Mapping[str, str], env: Env) -> str:
    return base_url or google.vertex_url(path)


def _vertex_token(request: Request, content: bytes, env: Env) -> Request:
    is_dummy = DUMMY_KEY in request.headers.get("authorization", "")
    return google.with_token(request, content, env) if is_dummy else request


def _bedrock_server(base_url: str, path: str, headers: Mapping[str, str], env: Env) -> str:
    return base_url or aws.BEDROCK_URL.format(region=aws.region_of(headers, env))


_GOOGLE_KEYS = {google.KEY_HEADER: google.KEY_VARIABLES}
_PROVIDERS = (
    _Variables(
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        PROVIDERS["openai"].base_url,
        {"authorization": ("OPENAI_API_KEY",)},
    ),
    _Variables(
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        PROVIDERS["anthropic"].base_url,
        # The SDK's versions differ in the header that they send the key in.
        {"x-api-key": ("ANTHROPIC_API_KEY",), "authorization": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")},
    ),
    _Variables(
        ("AZURE_OPENAI_ENDPOINT",),
        "https://azure-openai-endpoint-is-unset.invalid",  # Azure has no default
        {
            "api-key": ("AZURE_OPENAI_API_KEY",),
            "authorization": ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
        },
    ),
    _Variables(("GOOGLE_GEMINI_BASE_URL",), google.GEMINI_URL, _GOOGLE_KEYS),
    # With a base URL that ends otherwise, Google's SDK leaves the project and the model out of the path.
    _Variables(
        ("GOOGLE_VERTEX_BASE_URL",), "", _GOOGLE_KEYS, _vertex_server, _vertex_token, suffix=".googleapis.com"
    ),
    _Variables(aws.URL_VARIABLES[:1], "", {}, _bedrock_server, aws.sign, aws.URL_VARIABLES[1:]),
    _Variables(
        ("OLLAMA_HOST", "OLLAMA_API_BASE"),
        PROVIDERS["ollama"].base_url,
        {"authorization": ("OLLAMA_API_KEY",)},
        lambda base_url, *_: ollama_origin(base_url),
    ),
)


@dataclass(frozen=True, slots=True)
class Route:
    """The channel and the provider that one base URL of the gateway leads to."""

    channel: Channel
    _provider: _Variables
    _env: Env = field(repr=False)

    def url(self, path: str, headers: Mapping[str, str]) -> str:
        """Return the real address of a request."""
        provider = self._provider
        base_url = first_set(provider.url_variables + provider.general_variables, self._env)[1]
        return provider.locate(base_url or provider.default_url, path, headers, self._env).rstrip("/") + path

    def authorize(self, request: Request, content: bytes) -> Request:
        """Put the real credentials in the place of the dummy ones."""
        keys = {name: first_set(names, self._env)[1] for name, names in self._provider.key_variables.items()}
        headers = {
            n: value.replace(DUMMY_KEY, keys.get(n) or DUMMY_KEY) for n, value in request.headers.items()
        }
        in_query = quote(keys.get(google.KEY_HEADER) or DUMMY_KEY, safe="")
        url = request.url.replace(f"key={DUMMY_KEY}", f"key={in_query}")
        request = replace(request, url=url, headers=headers)
        return self._provider.authorize(request, content, self._env) if self._provider.authorize else request


class Gateway:
    """Loopback base URLs for `command:` agents. `env` holds the providers' real addresses and keys.

    All gateways of a process share one server, which starts on first use and needs no closing.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = dict(env)

    @contextmanager
    def admit(self, channel: Channel) -> Iterator[dict[str, str]]:
        """Yield the whole environment for this case's process. Its base URLs work until the block ends."""
        from agentbench.intercept.server import loopback_server

        environment = child_environment(self._env, channel.hosts)
        environment |= cloud_dummies(environment)
        environment.pop(aws.TOKEN_VARIABLE, None)  # boto3 refuses to send it over plain HTTP.
        with ExitStack() as stack:
            for provider in _PROVIDERS:
                serving = loopback_server().serving(Route(channel, provider, self._env), provider.suffix)
                environment |= dict.fromkeys(provider.url_variables, stack.enter_context(serving))
            yield environment
