"""A provider's endpoints other than those of the formats that are read."""

import re
from urllib.parse import urlsplit

from agentbench.channels.routes import Target
from agentbench.redaction import Redactor
from agentbench.redaction.names import is_opaque
from agentbench.wire import Request
from agentbench.wire.formats import format_named
from agentbench.wire.parts import objects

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


def may_hide_a_reply(request: Request) -> bool:
    """Whether a model may have answered this request, which no format reads."""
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
    if not isinstance(body := request.body, dict):
        return
    tools = [tool for holder in (body, *objects(body.get("input"))) for tool in objects(holder.get("tools"))]
    for server in [tool for tool in tools if tool.get("type") == "mcp"] + objects(body.get("mcp_servers")):
        redactor.url(str(server.get("server_url") or server.get("url")))
        token = server.get("authorization") or server.get("authorization_token") or ""
        redactor.learn_headers({"authorization": str(token)})
        for name, value in (server.get("headers") or {}).items():
            redactor.learn_headers({name: str(value)})
            if is_opaque(str(value), 16):  # A server may give its key's header any name.
                redactor.learn(str(value))
