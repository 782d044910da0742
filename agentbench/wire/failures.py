"""The ways in which a model fails to answer."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agentbench.errors import CaseError, ErrorKind
from agentbench.wire.records import Event, Reply, Response

MAX_BODY_BYTES = 64 * 1024 * 1024

_MOVED = range(300, 400)
_ABOUT_THE_KEY = r"(?i)api.?key|\bkey\b|\btoken\b|authenticat|credential"
_OVERFLOW = (
    r"(?i)context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? (the )?(available )?context (window|size|limit|length)|input token count.{0,30}exceeds"
)
_EMPTY_ACCOUNT = (
    r"(?i)insufficient_quota|insufficient (balance|credits)|credit balance is too low"
    r"|billing_(hard_limit_reached|not_active|error)|reached your specified .{0,20}usage limits"
)
_FILTERED = r"(?i)content_filter|content_policy_violation|ResponsibleAIPolicyViolation|flagged as potentially"
# Some servers parse the model's call themselves, and answer with an error if it is malformed.
_BAD_CALL = (
    r"(?i)tool_use_failed|output_parse_failed|json_validate_failed|tool call validation failed"
    r"|(error parsing|failed to parse) tool call|invalid sequence as part of ToolUse"
)
_HINTS = {
    "auth": "Check the provider's key, in the environment or in `.env`.",
    "context": "Shorten the conversation or the tools' results, or use a model with a larger context.",
}


class ModelError(CaseError):
    """A model gave no usable answer. `status` is that of an HTTP error; `code` is the server's own."""

    def __init__(self, message: str, status: int | None = None, *, code: str = "", hint: str = "") -> None:
        words = f"{code} {message}"
        self.status = status
        self.is_empty_account = status == 402 or bool(re.search(_EMPTY_ACCOUNT, words))
        self.is_filtered = status == 400 and bool(re.search(_FILTERED, words))
        self.is_bad_call = bool(re.search(_BAD_CALL, words))
        if self.is_empty_account:
            super().__init__("auth", message, hint="The account has no credit left. Top it up, then resume.")
        elif self.is_bad_call:
            hint = "The server rejected what the model wrote, so this counts as the agent's failure."
            super().__init__("crash", message, hint=hint)
        else:
            kind = "crash" if self.is_filtered else _kind(status, words)
            super().__init__(kind, message, hint=hint or _HINTS.get(kind, ""))

    @property
    def is_temporary(self) -> bool:
        """Whether the same request may well succeed if it is made again."""
        return self.kind == "outage" and (self.status in (None, 408, 409, 429) or (self.status or 0) >= 500)


def _kind(status: int | None, words: str) -> ErrorKind:
    if status == 401 or (status == 403 and re.search(_ABOUT_THE_KEY, words)):
        return "auth"
    return "context" if status != 429 and re.search(_OVERFLOW, words) else "outage"


def check_size(size: int) -> None:
    """Refuse a response that has grown past the limit."""
    if size > MAX_BODY_BYTES:
        raise ModelError(f"The response is larger than the limit of {MAX_BODY_BYTES >> 20} MB.")


def server_error(said: Any, status: int | None = None) -> ModelError:
    """Return the error that a server reported, in a body or an event."""
    if isinstance(said, list) and said:  # Gemini wraps it in a list
        said = said[0]
    if isinstance(said, dict):
        said = said.get("error") or said
    code = ""
    if isinstance(said, dict):
        code = f"{said.get('code')} {said.get('type')}"
        said = said.get("message") or said.get("detail") or said
    opening = f"The model answered HTTP {status}" if status else "The model reported an error"
    hint = "Redirects are not followed: set the final address as the base URL." if status in _MOVED else ""
    return ModelError(f"{opening}: {_excerpt(said)}" if said else f"{opening}.", status, code=code, hint=hint)


def cut_short() -> ModelError:
    return ModelError("The model's stream stopped before the end of the reply.")


def read(response: Response, whole: Callable[[Any], Reply], assemble: Callable[[list[Event]], Any]) -> Reply:
    """Read a reply with a format's two functions: one reads a body, and one builds it from a stream."""
    if not 200 <= response.status < 300:
        said = response.events[-1].data if response.events else response.body
        raise server_error(said, response.status)
    body = response.body
    try:
        if response.events is not None:
            body = assemble(response.events)
        if body.get("error") or body.get("object") == "error":
            raise server_error(body)
        reply = whole(body)
    except (AttributeError, LookupError, RecursionError, TypeError) as error:
        # A server may send any shape at all: catching that here saves the readers a test at every step.
        shown = _excerpt(body or ("a stream of another kind" if response.events else "nothing"))
        hint = "Check the model's base URL."
        raise ModelError(f"The model's answer is not a reply: {shown}", hint=hint) from error
    if reply.finish == "length" and reply.calls and not (reply.calls[-1].arguments or reply.calls[-1].hosted):
        reply.calls[-1].arguments = "{"  # It was cut off, which must not read as having no arguments.
    return reply


def payloads(events: list[Event]) -> Iterator[dict[str, Any]]:
    """Yield the objects in a stream. A garbled one raises, since skipping it would change the reply."""
    for event in events:
        data = event.data
        if isinstance(data, dict):
            if data.get("error") or "error" in (event.name, data.get("type"), data.get("object")):
                raise server_error(data)
            yield data
        elif event.name == "error":
            raise server_error(data)
        elif data not in ("", "[DONE]") and event.name != "ping":
            raise ModelError(f"The model's stream has an unreadable event: {_excerpt(data)}")


def _excerpt(value: Any) -> str:
    """Shorten a value to whole words, since the redactor would not know half a key."""
    import reprlib

    shorten = reprlib.Repr()
    shorten.maxstring, shorten.maxdict = MAX_BODY_BYTES, 10
    text = value if isinstance(value, str) else shorten.repr(value)
    if len(text) > 500:
        text = text[:500].rpartition(" ")[0] + " …"
    return " ".join(text.split())
