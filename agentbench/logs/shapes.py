"""What the readers of logged messages share: their result, their error, and the shapes of a call."""

from dataclasses import dataclass, field
from typing import Any

from agentbench.errors import KeyPath
from agentbench.wire.parts import Json, chat_call, first, text_of

_THINKING = ("reasoning", "thinking", "redacted_thinking", "reasoningContent")
FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
HOSTED_TOOL = "the traces of a tool that the provider ran"
# Other people's files may hold any type in any place.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError)


class ShapeError(ValueError):
    """A logged value has no known shape. `path` leads to the place."""

    def __init__(self, message: str, path: KeyPath = ()) -> None:
        super().__init__(message)
        self.path = path


@dataclass(slots=True)
class Messages:
    """Holds messages in the form of Chat Completions, and says what was left out of them."""

    chat: list[Json] = field(default_factory=list)
    has_thinking: bool = False
    unread: list[str] = field(default_factory=list)  # Each names a part that may hide a call.
    has_other_replies: bool = False  # The response has further choices, which say something else.

    @property
    def calls(self) -> list[Json]:
        return [call for said in self.chat for call in said.get("tool_calls") or ()]

    @property
    def text(self) -> str:
        return "".join(text_of(said.get("content")) for said in self.chat)

    def leave_out(self, kind: str) -> None:
        """Note an item of this type that is not read."""
        if kind in _THINKING:
            self.has_thinking = True
        else:
            self.unread.append(f"an item of type `{kind}`")


def read_call(call: Any, path: KeyPath = ()) -> Json:
    """Write a logged call as Chat Completions does, wherever it keeps its name and its arguments."""
    function = first(call, "function", "custom") or call if isinstance(call, dict) else None
    name = first(function, "name", "toolName") if isinstance(function, dict) else None
    if not function or not name or not isinstance(name, str):
        raise ShapeError("`function` is missing, or has no `name`", path)
    arguments = first(function, "arguments", "args", "input", "parameters")
    if arguments is None and not function.keys() <= {"id", "type", "name", "arguments", "args", "index"}:
        raise ShapeError("this call has no `arguments`", path)
    return chat_call(first(call, "id", "toolCallId") or "", name, "{}" if arguments is None else arguments)
