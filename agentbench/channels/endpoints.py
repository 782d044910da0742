"""Recognises the requests to a model's provider that are in none of the formats, and tells their kinds."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from agentbench.channels.routes import DUMMY_KEY, PROVIDER_HOSTS, Target, address
from agentbench.redaction import Redactor
from agentbench.redaction.names import is_opaque
from agentbench.wire import Request
from agentbench.wire.formats import format_named
from agentbench.wire.parts import objects

_MODEL_SDKS = ("OpenAI/", "Anthropic/")
# Endpoints that no format reads: Google's, Amazon's, and some that have `model` in the body.
_CLOUD_PATHS = (
    r"/models/[^/]+:(\w*[gG]enerate\w+|embedContent|batchEmbedContents|countTokens)$"
    r"|/publishers/[^/]+/models/[^/]+:\w+$"
    r"|/model/.+/(invoke[\w-]*|converse[\w-]*|count-tokens)$|^/agents/[^/]+/agentAliases/|^/retrieveAndGenerate"
)
_WITH_A_MODEL = ("/embeddings", "/completions", "/api/chat", "/api/generate", "/api/embed")
# These hold state for the model that is asked, or ask that model, so they have to be at its provider.
_WITH_THE_MODEL = (
    r"/(conversations|responses|files|uploads|vector_stores|containers|skills|messages/count_tokens)(/.*)?$"
    r"|/completions$"
)
# No model replies or calls a tool at these.
_WITHOUT_A_REPLY = (
    r"/(conversations|files|uploads|vector_stores|containers|skills|audio|images|assistants)(/.*)?$"
    r"|/(embeddings|embed|moderations|rerank|tokenize|count[-_]tokens|input_tokens|compact|cancel|show)$"
    r"|/threads(/[^/]+/messages)?$|/cachedContents$|:(embedContent|batchEmbedContents|countTokens)$"
    r"|embed[^/]*/invoke$|embedding[^/]*:predict$"
)
_COUNTING = ("/count_tokens", "/responses/input_tokens")


def path_of(request: Request) -> str:
    return urlsplit(request.url).path


def is_for_provider(request: Request) -> bool:
    """Say whether a request goes to a model's provider, as one to /embeddings does."""
    path, body = path_of(request), request.body
    return (
        any(sdk in request.headers.get("user-agent", "") for sdk in _MODEL_SDKS)
        or _is_hosted(request)
        or (path.endswith(_WITH_A_MODEL) and isinstance(body, dict) and "model" in body)
        or _asks_a_model(path, body)
        or bool(re.search(_CLOUD_PATHS, path))
    )


def lacks_key(request: Request) -> bool:
    """Say whether a request goes to a hosted provider for which the user has set no key."""
    return _is_hosted(request) and any(DUMMY_KEY in value for value in request.headers.values())


def _asks_a_model(path: str, body: object) -> bool:
    """Recognise a request to a model by its shape, whatever its API."""
    match body:
        case {"model": str(), "messages": [{"role": _}, *_]} | {"anthropic_version": str()}:
            return True
        case {"model": str()}:
            return path.endswith(("/v1/chat", "/v1/generate", "/v1/complete", "/interactions"))
        case {"inputs": str(), "parameters": {"max_new_tokens": _}} | {"prompt": str(), "n_predict": _}:
            return True
    return bool(re.search(r":(streamR|r)awPredict$", path))


def is_for_embeddings(request: Request) -> bool:
    return request.method == "POST" and path_of(request).endswith("/embeddings")


def _is_hosted(request: Request) -> bool:
    return any(fnmatchcase(address(request.url)[0], host) for host in PROVIDER_HOSTS)


def may_hide_a_reply(request: Request) -> bool:
    """Say whether a model may answer this request, which is in no known format."""
    return request.method == "POST" and not re.search(_WITHOUT_A_REPLY, path_of(request))


def counts_tokens(request: Request) -> bool:
    return request.method == "POST" and path_of(request).endswith(_COUNTING)


def is_compaction(request: Request) -> bool:
    return path_of(request).endswith("/responses/compact")


def response_id(request: Request) -> str:
    """Return the id of the stored response that a request fetches, or an empty text."""
    found = re.search(r"/responses/([^/]+)$", path_of(request))
    return found[1] if found and request.method == "GET" else ""


def at_provider_of(model: Target, request: Request) -> Request:
    """Address a request to the chosen model's provider, if it belongs with the model.

    Embeddings, speech and the like name a model of their own, and stay where the agent sends them.
    """
    url, body = urlsplit(request.url), request.body
    wire = format_named("anthropic" if "anthropic-version" in request.headers else "responses")
    found = re.search(_WITH_THE_MODEL, url.path)
    if isinstance(model, str) or not (found and model.speaks(wire)):
        return request
    if isinstance(body, dict) and "model" in body:
        body = body | {"model": model.id}
    query = "&".join(pair for pair in url.query.split("&") if not re.match("api-version=|(api.?)?key=", pair))
    return model.readdress(request, found[0] + (query and f"?{query}"), body, wire)


def learn_credentials(request: Request, redactor: Redactor) -> None:
    """Tell the redactor of a model request's keys, also those of the MCP servers that it names."""
    redactor.learn_headers(request.headers)
    if "?" in request.url:  # Gemini takes its key there too.
        redactor.url(request.url)
    if not isinstance(body := request.body, dict):
        return
    tools = [tool for holder in (body, *objects(body.get("input"))) for tool in objects(holder.get("tools"))]
    for server in [tool for tool in tools if tool.get("type") == "mcp"] + objects(body.get("mcp_servers")):
        redactor.url(str(server.get("server_url") or server.get("url")))
        token = server.get("authorization") or server.get("authorization_token") or ""
        redactor.learn_headers({"authorization": str(token)})
        headers = server.get("headers")
        for name, value in headers.items() if isinstance(headers, dict) else ():
            redactor.learn_headers({name: str(value)})
            if is_opaque(str(value), 16):  # A server may give its key's header any name.
                redactor.learn(str(value))
