"""The codec as a vcrpy serializer: `VCR().register_serializer("agentbench", serializer)`."""

import os
from http.client import responses as reasons
from pathlib import Path
from typing import Any

from agentbench.channels.cassettes.codec import Cassette, dumps, loads
from agentbench.channels.cassettes.media import MEDIA_FOLDER, attached
from agentbench.channels.exchanges import Interaction, Kind
from agentbench.files import find_root
from agentbench.redaction import Redactor
from agentbench.wire import (
    Request,
    Response,
    decode_body,
    encode_body,
    encode_stream,
    format_of,
    stream_encoding,
)
from agentbench.wire.encodings import SERVER_SENT_EVENTS


def deserialize(text: str) -> dict[str, Any]:
    cassette = loads(text, "given to vcrpy")
    if "media" in cassette.metadata:  # vcrpy does not say where the file lies
        folder = find_root(Path.cwd()) / MEDIA_FOLDER
        for interaction in cassette.interactions:
            interaction.request.body = attached(interaction.request.body, folder)
    interactions = [_to_vcr(i.request, i.response) for i in cassette.interactions]
    return {"version": 1, "metadata": cassette.metadata, "interactions": interactions}


def serialize(document: dict[str, Any]) -> str:
    interactions = [from_vcr(entry["request"], entry["response"]) for entry in document["interactions"]]
    return dumps(Cassette(interactions, document.get("metadata", {})), Redactor(os.environ))


def _to_vcr(request: Request, response: Response) -> dict[str, Any]:
    content, headers = encode_body(response.body), _json_type(response.body)
    if response.events is not None:
        content_type, chunks = encode_stream(response)
        content, headers = b"".join(chunks), {"content-type": content_type}
    return {
        "request": {
            "method": request.method,
            "uri": request.url,
            "body": encode_body(request.body) or None,
            "headers": _json_type(request.body) | request.headers,
        },
        "response": {
            "status": {"code": response.status, "message": reasons.get(response.status, "")},
            "headers": {name: [value] for name, value in (headers | response.headers).items()},
            "body": {"string": content},
        },
    }


def _json_type(body: Any) -> dict[str, str]:
    """Supply a content type, since the kernel's exchanges may have no headers."""
    return {"content-type": "application/json"} if isinstance(body, dict | list) else {}


def from_vcr(sent: dict[str, Any], received: dict[str, Any]) -> Interaction:
    """Convert one of vcrpy's requests, with its response, to an interaction."""
    from vcr.filters import decode_response  # type: ignore[import-untyped]

    received = decode_response(received | {"body": {"string": encode_body(received["body"]["string"])}})
    request = Request(sent["method"], sent["uri"], decode_body(_bytes(sent["body"])), _headers(sent))
    response = Response(received["status"]["code"], None, _headers(received))
    content = encode_body(received["body"]["string"])
    wire = format_of(request)
    if encoding := stream_encoding(response.headers.get("content-type", ""), wire):
        ending = b"\n\n" if encoding is SERVER_SENT_EVENTS else b""  # The last event may lack it.
        response.events = encoding.parser().feed(content + ending)
    else:
        response.body = decode_body(content)
    kind: Kind = "stub" if request.method == "CALL" else "model" if wire else "http"
    return Interaction(request, response, kind)


def _bytes(body: Any) -> bytes:
    """Read a request's body. vcrpy hands a streamed upload over as a file or an iterator."""
    return encode_body(body) if body is None or isinstance(body, str | bytes) else b"".join(body)


def _headers(message: dict[str, Any]) -> dict[str, str]:
    return {name.lower(): ", ".join(map(str, values)) for name, values in message["headers"].items()}
