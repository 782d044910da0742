"""Recognizes the telemetry that an app exports, which is dropped without failing its case."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from agentbench.wire import Request, Response

# For each service: the end of the path, and a header that tells its SDK from a tool with a like path.
_EXPORTS = (
    (r"/v1/(traces|metrics|logs)", "user-agent", r"(?i)otel|opentelemetry|logfire"),
    (r"/v1/(traces|metrics|logs)", "content-type", r"protobuf"),
    (r"/v1/info", "user-agent", r"logfire"),
    (r"/api/\d+/(envelope|store)/?", "user-agent", r"sentry"),
    (r"/api/\d+/(envelope|store)/?", "content-type", r"sentry"),
    (r"/api/public/(ingestion|otel/v1/traces)", "authorization", r""),
    (r"/api/public/(scores|media(/[\w-]+)?)", "x-langfuse-sdk-name", r""),
    (r"/info|/runs/(batch|multipart)", "user-agent", r"langsmith"),
    (r"/v1/traces/ingest", "openai-beta", r"traces"),
    (r"/(batch|capture|i/v\d/.*)/?", "user-agent", r"posthog"),
    (r"/v0\.\d/(traces|stats|config)|/info|/telemetry/.*", "datadog-meta-lang", r""),
    (r"/apmtelemetry", "dd-telemetry-api-version", r""),
)
_ANY_PATH = re.compile("({})$".format("|".join(path for path, _, _ in _EXPORTS)))

# One body that holds the fields that each of the SDKs above looks for.
_ALL_TAKEN = {
    "id": "dropped",  # Langfuse
    "mediaId": "dropped",
    "successes": [],
    "errors": [],
    "project_name": "dropped",  # Logfire
    "project_url": "nowhere, since agentbench drops telemetry",
    "instance_flags": {"zstd_compression_enabled": True},  # LangSmith
    "results": {},  # PostHog
}


def is_telemetry(request: Request) -> bool:
    if not (path := _export_path(request.url)):
        return False
    if request.method == "GET" and not path.endswith("/info"):  # An exporter may first ask about its server.
        return False
    return any(
        header in request.headers
        and re.search(f"({ending})$", path)
        and re.search(sign, request.headers[header])
        for ending, header, sign in _EXPORTS
    )


@lru_cache(maxsize=256)
def _export_path(url: str) -> str:
    """Return the URL's path if it is like that of an export, and otherwise an empty text."""
    path = urlsplit(url).path
    return path if _ANY_PATH.search(path) else ""


def acknowledgement(request: Request) -> Response:
    """Return the response that tells an exporter that all was taken, so that it does not retry."""
    if "protobuf" in (kind := request.headers.get("content-type", "")):
        return Response(200, b"", {"content-type": kind})
    return Response(200, _ALL_TAKEN)
