"""The providers: where each is reached, and how it takes its key."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from agentbench import extensions
from agentbench.providers import aws, google
from agentbench.wire import Request
from agentbench.wire.urls import FORMATS

Env = Mapping[str, str]
Authorize = Callable[[Request, bytes, Env], Request]  # adds credentials to a request with this content


def first_set(variables: tuple[str, ...], env: Env) -> tuple[str, str]:
    """Return the first of these variables that is set, and its value; else the first one, with no value."""
    found = ((name, value) for name in variables if (value := env.get(name, "").strip()))
    return next(found, (variables[0] if variables else "", ""))


def _join(base_url: str, path: str, model_id: str) -> str:
    base, mark, query = base_url.partition("?")
    return base.rstrip("/") + path + ("&" if mark and "?" in path else mark) + query


def _bearer(key: str, variable: str, base_url: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"}


@dataclass(frozen=True, slots=True)
class Provider:
    """Packages add one through the entry-point group `agentbench.providers`.

    Of each list of variables, the first that is set counts.
    """

    base_url: str = ""  # where no variable or alias gives one
    url_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    model_variables: tuple[str, ...] = ()  # name the model where the user names only the provider
    needs_key: bool = True
    only_format: str | None = None  # set if it speaks no other
    headers: Mapping[str, str] = field(default_factory=dict)
    complete_url: Callable[[str, Env], str] = lambda base_url, env: base_url
    url: Callable[[str, str, str], str] = _join
    key_headers: Callable[[str, str, str], dict[str, str]] = _bearer
    account_headers: Callable[[Env], dict[str, str]] = lambda env: {}  # kept from an alias's own base URL
    authorize: Authorize | None = None  # for a model that has no key


def _openai_account(env: Env) -> dict[str, str]:
    custom = (line.partition(":") for line in env.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers = {name.strip().lower(): value for name, _, value in custom}
    headers |= {"openai-organization": env.get("OPENAI_ORG_ID", "")}
    headers |= {"openai-project": env.get("OPENAI_PROJECT_ID", "")}
    return {name: value.strip() for name, value in headers.items() if value.strip()}


def _azure_base(base_url: str, env: Env) -> str:
    """Make the base URL from a resource's address, or any address below it that the portal shows."""
    address, _, query = base_url.partition("?")
    resource = re.sub(r"(?<!/)/openai(/(v1|deployments|responses)\b.*)?$", "", address.rstrip("/"))
    in_url = re.search(r"api-version=([^&]+)", query)
    version = in_url[1] if in_url else first_set(("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION"), env)[1]
    dated = version[:1].isdigit() and "/openai/v1" not in address
    return f"{resource}/openai?api-version={version}" if dated else f"{resource}/openai/v1"


def _azure_url(base_url: str, path: str, model_id: str) -> str:
    from urllib.parse import quote

    if "?" in base_url and path.endswith(("/completions", "/embeddings")):
        path = f"/deployments/{quote(model_id, safe='')}{path}"
    return _join(base_url, path, model_id)


def _azure_key(key: str, variable: str, base_url: str) -> dict[str, str]:
    is_entra_token = variable == "AZURE_OPENAI_AD_TOKEN" or re.fullmatch(r"eyJ[\w-]+(\.[\w-]+){2}", key)
    dated_with_key = "?" in base_url and not is_entra_token
    return {"api-key": key} if dated_with_key else _bearer(key, variable, base_url)


def ollama_origin(base_url: str) -> str:
    """OLLAMA_HOST may lack a scheme, a host or a port, and may be the address that the server listens on."""
    if "://" not in base_url:
        host, slash, path = base_url.partition("/")
        host = re.sub(r"^(0\.0\.0\.0|(?=:\d+$))", "127.0.0.1", host)
        port = "" if re.search(r":\d+$", host) else ":11434"
        base_url = f"http://{host}{port}{slash}{path}"
    return base_url.rstrip("/").removesuffix("/v1")


def _ollama_url(base_url: str, path: str, model_id: str) -> str:
    return _join(ollama_origin(base_url) if path == FORMATS["ollama"] else base_url, path, model_id)


def _bedrock_base(base_url: str, env: Env) -> str:
    return base_url.format(region=aws.region_of({}, env)) if base_url == aws.BEDROCK_URL else base_url


def _google_key(key: str, variable: str, base_url: str) -> dict[str, str]:
    return {google.KEY_HEADER: key}


def _with_v1(base_url: str, env: Env) -> str:
    return base_url.rstrip("/").removesuffix("/v1") + "/v1"


def _anthropic_key(key: str, variable: str, base_url: str) -> dict[str, str]:
    return _bearer(key, variable, base_url) if variable == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}


PROVIDERS: dict[str, Provider] = {
    "openai": Provider(
        "https://api.openai.com/v1",
        url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        key_variables=("OPENAI_API_KEY",),
        model_variables=("OPENAI_CHAT_MODEL_ID",),
        account_headers=_openai_account,
    ),
    "azure": Provider(
        url_variables=("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_BASE_URL"),
        key_variables=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        model_variables=("AZURE_OPENAI_CHAT_DEPLOYMENT_NAME", "AZURE_OPENAI_DEPLOYMENT_NAME"),
        complete_url=_azure_base,
        url=_azure_url,
        key_headers=_azure_key,
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434",
        url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        key_variables=("OLLAMA_API_KEY",),
        model_variables=("OLLAMA_CHAT_MODEL_ID",),
        needs_key=False,
        complete_url=lambda base_url, env: _with_v1(ollama_origin(base_url), env),
        url=_ollama_url,
    ),
    "huggingface": Provider(
        "https://router.huggingface.co/v1",
        url_variables=("HF_BASE_URL",),
        key_variables=("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"),
        model_variables=("HF_CHAT_MODEL_ID",),
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        url_variables=("ANTHROPIC_BASE_URL",),
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        model_variables=("ANTHROPIC_CHAT_MODEL_ID",),
        only_format="anthropic",
        headers={"anthropic-version": "2023-06-01"},
        complete_url=_with_v1,
        key_headers=_anthropic_key,
    ),
    "gemini": Provider(
        google.GEMINI_URL,
        url_variables=("GOOGLE_GEMINI_BASE_URL",),
        key_variables=google.KEY_VARIABLES,
        only_format="gemini",
        complete_url=google.gemini_base,
        key_headers=_google_key,
    ),
    "bedrock": Provider(
        aws.BEDROCK_URL,
        url_variables=aws.URL_VARIABLES,
        key_variables=(aws.TOKEN_VARIABLE,),
        needs_key=False,
        only_format="bedrock",
        complete_url=_bedrock_base,
        authorize=aws.sign,
    ),
}


def _vertex(env: Env) -> Provider:
    """Return `gemini` as it is on Vertex. As in Google's SDK, a project goes before a key."""
    has_project = bool(env.get("GOOGLE_CLOUD_PROJECT"))
    return replace(
        PROVIDERS["gemini"],
        base_url=google.vertex_url(""),
        url_variables=("GOOGLE_VERTEX_BASE_URL",),
        key_variables=() if has_project else google.KEY_VARIABLES,
        complete_url=google.vertex_base,
        authorize=google.with_token if has_project else None,
    )


def find_provider(name: str, env: Env) -> Provider | None:
    """Return the provider of this name. Installed packages are searched only for an unknown one."""
    if name == "gemini" and google.uses_vertex(env):
        return _vertex(env)
    if name not in PROVIDERS and name in extensions.installed("provider"):
        PROVIDERS[name] = extensions.load("provider", name, Provider)
    return PROVIDERS.get(name)
