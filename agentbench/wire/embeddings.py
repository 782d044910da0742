"""The fake model's answer to `/embeddings`."""

import math
import struct
from binascii import b2a_base64
from typing import Any

from agentbench.wire import parts
from agentbench.wire.bodies import encode_body
from agentbench.wire.records import Response

MAX_DIMENSIONS = 16_384
MAX_INPUTS = 2048  # OpenAI's own limit

# A vector store is made for the size that the real model gives.
_SIZES = {"text-embedding-3-large": 3072}
_USUAL_SIZE = 1536


def write(request_body: Any) -> Response:
    """Answer with a unit vector for each input. It is the same for the same input, but has no meaning."""
    body = request_body if isinstance(request_body, dict) else {}
    inputs, size = body.get("input"), body.get("dimensions")
    if size is None:
        size = _SIZES.get(str(body.get("model")), _USUAL_SIZE)
    if isinstance(inputs, str) or (isinstance(inputs, list) and inputs and isinstance(inputs[0], int)):
        inputs = [inputs]  # one text, or the tokens of one
    if not isinstance(inputs, list) or not 0 < len(inputs) <= MAX_INPUTS:
        return parts.error_response(400, f"`input` must be a text, or a list of 1 to {MAX_INPUTS} texts.")
    if type(size) is not int or not 0 < size <= MAX_DIMENSIONS:
        return parts.error_response(400, f"`dimensions` must be a whole number from 1 to {MAX_DIMENSIONS}.")
    packed = body.get("encoding_format") == "base64"
    data = [
        {"object": "embedding", "index": index, "embedding": _vector(item, size, packed)}
        for index, item in enumerate(inputs)
    ]
    usage = {"prompt_tokens": 0, "total_tokens": 0}
    model = body.get("model") or "fake"
    return parts.whole_response({"object": "list", "data": data, "model": model, "usage": usage})


def _vector(item: Any, size: int, packed: bool) -> str | list[float]:
    from hashlib import shake_128

    draws = [n + 0.5 for n in struct.unpack(f"<{size}h", shake_128(encode_body(item)).digest(2 * size))]
    length = math.hypot(*draws)
    floats = struct.pack(f"<{size}f", *(draw / length for draw in draws))
    return b2a_base64(floats, newline=False).decode() if packed else list(struct.unpack(f"<{size}f", floats))
