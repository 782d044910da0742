"""The addresses of Gemini's API and of Vertex, and the access token that Vertex takes."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from agentbench.wire import ModelError, Request

GEMINI_URL = "https://generativelanguage.googleapis.com"
KEY_VARIABLES = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
KEY_HEADER = "x-goog-api-key"

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SET_UP = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."


def uses_vertex(env: Mapping[str, str]) -> bool:
    switch = env.get("GOOGLE_GENAI_USE_ENTERPRISE") or env.get("GOOGLE_GENAI_USE_VERTEXAI", "")
    return switch.lower() in ("true", "1")


def vertex_url(path: str) -> str:
    """Return the address of the Vertex server that serves a path, which may name a location."""
    found = re.search(r"/locations/([a-z0-9-]+)/", path)
    if not found or found[1] == "global":
        return "https://aiplatform.googleapis.com"
    if found[1] in ("us", "eu"):
        return f"https://aiplatform.{found[1]}.rep.googleapis.com"
    return f"https://{found[1]}-aiplatform.googleapis.com"


def gemini_base(base_url: str, env: Mapping[str, str]) -> str:
    address = base_url.rstrip("/")
    return address if re.search(r"/v\d\w*$", address) else f"{address}/v1beta"


def vertex_base(base_url: str, env: Mapping[str, str]) -> str:
    project, location = env.get("GOOGLE_CLOUD_PROJECT"), env.get("GOOGLE_CLOUD_LOCATION") or "global"
    path = (
        "/v1beta1" + (f"/projects/{project}/locations/{location}" if project else "") + "/publishers/google"
    )
    return (vertex_url(path) if base_url == vertex_url("") else base_url.rstrip("/")) + path


def with_token(request: Request, content: bytes, env: Mapping[str, str]) -> Request:
    """Give a request the access token of the application's default credentials."""
    try:
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request as Transport
    except ImportError:
        hint = "Install it with `pip install google-auth[requests]`, or with agentbench's extra `vertex`."
        raise ModelError("Vertex without an API key needs google-auth.", 401, hint=hint) from None
    headers: dict[str, str] = {}
    try:
        credentials = _credentials(os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"))
        credentials.before_request(Transport(), request.method, request.url, headers)
    except GoogleAuthError as error:
        raise ModelError(f"The credentials for Vertex cannot be used: {error}", 401, hint=_SET_UP) from None
    return replace(
        request, headers=request.headers | {name.lower(): value for name, value in headers.items()}
    )


@cache  # They keep their token until it expires.
def _credentials(file: str | None) -> Any:
    """Return the default credentials. `file` only keeps those of different projects apart in the cache."""
    from google.auth import default

    return default(_SCOPES)[0]
