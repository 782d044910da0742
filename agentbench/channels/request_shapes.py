"""Finds messages whose shape a real server refuses.

It follows the types of OpenAI's and Anthropic's SDKs. The SDKs of the other APIs check the shape themselves.
"""

from typing import Any

from agentbench.values import type_word
from agentbench.wire.parts import Json

_NESTED = (
    "The agent used a list of messages as one message's text. A function that is the agent gets the whole "
    'list, so if it expects text, name a function that passes it `messages[-1]["content"]`.'
)
_NOT_TEXT = "Send text. For data, such as a tool's result, use `json.dumps`."
_NOT_A_MESSAGE = (
    "Send a list of mappings that each have a `role`. Add a list to it with `extend`, not `append`."
)

Flaw = tuple[str, str]  # what is wrong, and the next step


def shape_flaw(api: str, body: Json) -> Flaw | None:
    """Return the first flaw in the messages of a request to the API of this name."""
    key = {"chat": "messages", "anthropic": "messages", "responses": "input"}.get(api)
    messages = body.get(key) if key else None
    if messages is None or (api == "responses" and isinstance(messages, str)):
        return None
    if not isinstance(messages, list):
        return f"`{key}` is not a list", _NOT_A_MESSAGE
    for index, message in enumerate(messages):
        if not isinstance(message, dict) or not ("role" in message or api == "responses"):
            return f"`{key}[{index}]` is not a message", _NOT_A_MESSAGE
        # Other items of the Responses API each have a shape of their own.
        field = "output" if message.get("type") == "function_call_output" else "content"
        if ("role" in message or field == "output") and (flaw := _content_flaw(message.get(field))):
            return f"`{key}[{index}].{field}` {flaw[0]}", flaw[1]
    return None


def _content_flaw(content: Any) -> Flaw | None:
    """Allow text, or parts with a `type`. Some servers also take null, and parts that are text or a URL."""
    if content is None or isinstance(content, str):
        return None
    if not isinstance(content, list):
        return f"is a {type_word(content)}, not text or a list of parts", _NOT_TEXT
    for part in content:
        if isinstance(part, str):
            continue
        if isinstance(part, dict) and "role" in part and part.get("type", "message") == "message":
            return "is a list of messages, not text or a list of parts", _NESTED
        if not isinstance(part, dict) or not ("type" in part or any(key.endswith("_url") for key in part)):
            return "holds an item that is not a part with a `type`", _NOT_TEXT
        if part.get("type") == "tool_result" and (flaw := _content_flaw(part.get("content"))):
            return f"has a `tool_result` whose `content` {flaw[0]}", flaw[1]
    return None
